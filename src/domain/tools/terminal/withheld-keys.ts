// A command that needs a provider key fails for a reason that neither user nor model can see.
import { tail } from '../../base/text/cut.js';

/** Notices which withheld variables a command or its output names. */
export class MentionedKeys {
  private readonly found = new Set<string>();
  private readonly longest: number;
  /** The end of the output so far, where a name may have begun. */
  private carried = '';

  constructor(private readonly withheld: readonly string[]) {
    this.longest = Math.max(0, ...withheld.map(({ length }) => length));
  }

  add(piece: string): void {
    if (this.withheld.length === 0) return;

    const text = this.carried + piece;

    for (const name of this.withheld) if (text.includes(name)) this.found.add(name);
    this.carried = tail(text, this.longest);
  }

  /** For model and user alike. Undefined if none was named. */
  explanation(isConfined: boolean): string | undefined {
    if (this.found.size === 0) return undefined;

    const names = [...this.found];
    const [verb, them] = names.length === 1 ? ['is', 'it'] : ['are', 'them'];
    const setting = `"commandEnv": ${JSON.stringify(names)}`;
    const outside = isConfined ? ' Even then, only commands outside the sandbox get keys.' : '';

    return `${names.join(', ')} ${verb} set, but Berth withholds provider keys from commands. To pass ${them}, the user can put ${setting} in Berth's own config.json and open the session again.${outside}`;
  }
}
