import { KIB, MIB } from './units.js';

export const TERMINAL_LIMITS = {
  /** How long a command runs unless it names a timeout. */
  commandSeconds: 120,
  /** The longest timeout that a command can name. */
  longestCommandSeconds: 24 * 60 * 60,
  /** The text of one command, as UTF-8. */
  commandBytes: 120 * KIB,
  /** Characters of a command's output that the model gets. */
  commandOutputCharacters: 30_000,
  /** Characters of live output that one command may show at once. */
  liveOutputBurstCharacters: 64 * KIB,
  /** Characters of live output that one command may show each second after that. */
  liveOutputCharactersPerSecond: 32 * KIB,
  /** Background commands that run at once in one session. */
  backgroundCommands: 16,
  /** Finished background commands whose output can still be read. */
  finishedBackgroundCommands: 16,
  /** How long `command_output` waits when a command has printed nothing new. */
  outputWaitSeconds: 2,
  /** Time between SIGTERM and SIGKILL. */
  killGraceSeconds: 0.5,
  /** How long any terminal may take to stop a command, and then to free it. */
  commandStopSeconds: 5,
  /** How long the login shell may take to report its `PATH`. */
  loginShellSeconds: 3,
  /** How long the editor may take to create a terminal. */
  terminalCreateSeconds: 30,
  /** How long the editor may take to report a terminal's output. */
  terminalReadSeconds: 10,
  /** How long the editor may take for each step of stopping a terminal: kill, read, release. */
  terminalStopSeconds: 1.5,
  /** Output that the editor is asked to keep for one terminal. */
  terminalOutputBytes: 10 * MIB,
  /** Time for one request of `fetch_url`, its body included. */
  fetchSeconds: 30,
  /** Size of a fetched body, before and after decompression. */
  fetchBytes: 5 * MIB,
  /** Tags of a page that are turned into Markdown. */
  fetchHtmlTags: 20_000,
  /** Characters of a page, without its scripts and styles, that are turned into Markdown. */
  fetchHtmlCharacters: MIB,
  /** How long turning a page into Markdown may take. After that the model gets its plain words. */
  fetchHtmlSeconds: 0.75,
  /** Characters of a page that the model gets. */
  fetchCharacters: 50_000,
  /** Redirects that one fetch follows. */
  fetchRedirects: 10,
};
