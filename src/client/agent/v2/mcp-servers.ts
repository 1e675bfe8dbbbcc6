import { accessSync, constants, statSync } from 'node:fs';
import { delimiter, isAbsolute, resolve } from 'node:path';
import type * as acp from '@agentclientprotocol/sdk/experimental/v2/unstable';
import type { McpServer, McpServerStdio } from '@agentclientprotocol/sdk/unstable';
import type { ClientSide } from '../agent-link.js';

const IS_WINDOWS = process.platform === 'win32';

/** The servers that the agent can take. It would refuse the whole session for any other. */
export function serversFor(
  servers: readonly McpServer[],
  transports: acp.McpCapabilities,
  cwd: string,
  side: Pick<ClientSide, 'warn'>,
): acp.McpServer[] {
  return servers.flatMap((server): acp.McpServer[] => {
    if ('type' in server) return server.type === 'http' ? [server] : [];
    if (!transports.stdio) return [];

    const command = absoluteCommand(server, cwd);
    if (command !== undefined) return [{ ...server, type: 'stdio', command }];

    side.warn(`The MCP server "${server.name}" is left out: "${server.command}" was not found.`);

    return [];
  });
}

function absoluteCommand({ command, env }: McpServerStdio, cwd: string): string | undefined {
  if (isAbsolute(command)) return command;

  const { PATH = '', PATHEXT = '.EXE;.CMD;.BAT' } = process.env;
  const path = env.find(({ name }) => name === 'PATH')?.value ?? PATH;

  // A bare name is never taken from the project, where an empty entry of PATH would find it.
  const folders = /[/\\]/.test(command) ? [cwd] : path.split(delimiter).filter(isAbsolute);
  const endings = IS_WINDOWS ? [...PATHEXT.split(';'), ''] : [''];

  return folders
    .flatMap((folder) => endings.map((ending) => resolve(folder, command + ending)))
    .find(isProgram);
}

function isProgram(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);

    return statSync(path).isFile();
  } catch {
    return false;
  }
}
