import type { CommandInfo } from '../../base/events/values.js';
import type { Command } from './command.js';

/** Something that gives a session commands, such as the user's Markdown files. */
interface CommandSource {
  /** Reads them afresh. It never rejects: a broken file costs only itself. */
  commands(): Promise<readonly Command[]>;
}

/** A slash, a name, then a blank or the end. So `/etc/hosts is wrong` is no command. */
const INVOCATION = /^\s*\/([^\s/]+)(?:\s+|$)/;

/** Every slash command of a session. Berth's own cannot be replaced by a project's files. */
export class CommandRegistry {
  private readonly builtIn = new Map<string, Command>();
  private fromSources = new Map<string, Command>();

  constructor(private readonly sources: readonly CommandSource[]) {}

  add(commands: readonly Command[]): void {
    for (const command of commands) this.builtIn.set(command.name, command);
  }

  list(): CommandInfo[] {
    return [...this.builtIn.values(), ...this.fromSources.values()].map(
      ({ name, description, hint }) => ({ name, description, hint }),
    );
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

  find(text: string): { readonly command: Command; readonly args: string } | undefined {
    const [invocation = '', name = ''] = INVOCATION.exec(text) ?? [];
    const command = this.builtIn.get(name) ?? this.fromSources.get(name) ?? this.endingIn(name);

    return command && { command, args: text.slice(invocation.length).trim() };
  }

  /** `/spec:draft` is also `/draft`, if no other is. */
  private endingIn(ending: string): Command | undefined {
    const fitting = [...this.fromSources.values()].filter(({ name }) =>
      name.endsWith(`:${ending}`),
    );

    return fitting.length === 1 ? fitting[0] : undefined;
  }
}
