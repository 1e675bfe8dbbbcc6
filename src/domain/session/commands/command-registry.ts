import type { CommandInfo } from '../../base/events/values.js';
import type { Redactor } from '../../base/text/redactor.js';
import type { Workspace } from '../../workspace/workspace.js';
import type { Command } from './command.js';

/** Something that gives a session commands, such as the user's Markdown files. */
interface CommandSource {
  /** Reads them afresh. It never rejects: a broken file costs only itself. */
  commands(): Promise<readonly Command[]>;
}

/** Commands that come and go by themselves. Any other of the same name beats them. */
export interface LiveCommands {
  commands(): readonly Command[];

  /** Waits, within a bound, for whatever may be about to bring a command of this name. */
  awaitCommand(name: string, workspace: Workspace, signal: AbortSignal): Promise<void>;
}

/** A slash, a name, then a blank or the end. So `/etc/hosts is wrong` is no command. */
const INVOCATION = /^\s*\/([^\s/]+)(?:\s+|$)/;

/** Every slash command of a session. Berth's own cannot be replaced by a project's files. */
export class CommandRegistry {
  private readonly builtIn = new Map<string, Command>();
  private fromSources = new Map<string, Command>();

  constructor(
    private readonly sources: readonly CommandSource[],
    private readonly redactor: Redactor,
    private readonly live?: LiveCommands,
  ) {}

  add(commands: readonly Command[]): void {
    for (const command of commands) this.builtIn.set(command.name, command);
  }

  list(): CommandInfo[] {
    return [
      ...this.builtIn.values(),
      ...this.fromSources.values(),
      ...this.liveCommands().values(),
    ].map(({ name, description, hint }) => this.redactor.data({ name, description, hint }));
  }

  /** Reads the sources again. Resolves to whether the list has changed. */
  async refresh(): Promise<boolean> {
    const before = JSON.stringify(this.list());
    const found = await Promise.all(this.sources.map((source) => source.commands()));
    const own = found.flat().filter(({ name }) => !this.builtIn.has(name));

    this.fromSources = new Map(own.map((command) => [command.name, command]));

    return JSON.stringify(this.list()) !== before;
  }

  isBuiltIn(name: string): boolean {
    return this.builtIn.has(name);
  }

  /** Whether the text may name a command that only a `refresh` would show as it is now. */
  mayNameUserCommand(text: string): boolean {
    const name = INVOCATION.exec(text)?.[1];

    return name !== undefined && !this.isBuiltIn(name);
  }

  /** A command may be typed before the server that has it is up. */
  async awaitCommand(text: string, workspace: Workspace, signal: AbortSignal): Promise<void> {
    const name = INVOCATION.exec(text)?.[1];

    if (name && !this.find(text)) await this.live?.awaitCommand(name, workspace, signal);
  }

  find(text: string): { readonly command: Command; readonly args: string } | undefined {
    const [invocation = '', name = ''] = INVOCATION.exec(text) ?? [];
    const command = this.builtIn.get(name) ?? (name ? this.added(name) : undefined);

    return command && { command, args: text.slice(invocation.length).trim() };
  }

  /** `/spec:draft` is also `/draft`, if no other is. */
  private added(name: string): Command | undefined {
    for (const commands of [this.fromSources, this.liveCommands()]) {
      const fitting = [...commands.values()].filter((each) => each.name.endsWith(`:${name}`));
      const command = commands.get(name) ?? (fitting.length === 1 ? fitting[0] : undefined);

      if (command || fitting.length > 0) return command;
    }

    return undefined;
  }

  private liveCommands(): Map<string, Command> {
    const free = this.live
      ?.commands()
      .filter(({ name }) => !this.builtIn.has(name) && !this.fromSources.has(name));

    return new Map(free?.map((command) => [command.name, command]));
  }
}
