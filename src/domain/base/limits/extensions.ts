import { KIB, MIB } from './units.js';

export const EXTENSION_LIMITS = {
  /** How long after the MCP servers were started a turn still waits for them. */
  mcpWaitSeconds: 10,
  /** How long an MCP server may take to start and list its tools. */
  mcpStartSeconds: 120,
  /** How long an MCP call may go without an answer or progress. */
  mcpCallSeconds: 120,
  /** How long an MCP call that reports progress may run. */
  mcpLongestCallSeconds: 60 * 60,
  /** One message from an MCP server, and what it may print between two messages. */
  mcpMessageBytes: 16 * MIB,
  /** MCP tools that one session offers. Some providers take only 128 tools in all. */
  mcpTools: 110,
  /** Characters of an MCP tool's description, and of a server's instructions. */
  mcpDescriptionCharacters: 4 * KIB,
  /** Characters of an MCP tool's schema. */
  mcpSchemaCharacters: 64 * KIB,
  /** Images in the result of one MCP call. */
  mcpResultImages: 8,
  /** Size of a command file, a SKILL.md or a further file of a skill. */
  promptFileBytes: 120 * KIB,
  /** Commands or skills in one folder. */
  promptFilesPerFolder: 256,
  /** Characters of the description of a command or a skill. */
  skillDescriptionCharacters: KIB,
  /** Characters of all skills' descriptions that the model gets with each request. */
  skillListCharacters: 16 * KIB,
};
