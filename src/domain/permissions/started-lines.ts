import type { Hook, McpServer, Provider } from '../../ports/configuration.js';
import { quoteWord } from '../base/text/format.js';

/** A line of shell that Berth runs by itself. `cwd` is relative to the session's folder. */
export interface StartedLine {
  readonly line: string;
  readonly cwd?: string;
}

interface Starters {
  readonly hooks: readonly Hook[];
  readonly servers: readonly McpServer[];
  readonly providers: readonly Provider[];
  /** Berth's own folder, where key commands run. */
  readonly home: string;
}

export function startedLines({ hooks, servers, providers, home }: Starters): StartedLine[] {
  return [
    ...hooks.map(({ run, cwd }) => ({ line: run, cwd })),
    ...providers.flatMap(({ apiKeyCommand: line }) => (line ? { line, cwd: home } : [])),
    ...servers.flatMap((server) =>
      server.transport === 'stdio'
        ? { line: [server.command, ...server.args].map(quoteWord).join(' '), cwd: server.cwd }
        : [],
    ),
  ];
}
