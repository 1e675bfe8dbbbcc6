import type { ScriptedStep } from '../../../src/adapters/memory/scripted-model.js';
import type { MemoryTree } from '../../../src/adapters/memory/memory-tree.js';
import type { Random } from '../random.js';

export const PROJECT = '/project';

const NAMES = ['a', 'b', 'c', 'd', 'lib/e', 'lib/f'];
const USERS = /^user/i;

/** The files, and what the user, the model's edits and its commands do to them. */
export class Project {
  /** The lines that the user has saved. Neither the model nor a command ever removes one. */
  readonly usersLines: string[] = [];

  constructor(
    private readonly tree: MemoryTree,
    private readonly random: Random,
    private readonly mark: (kind: string) => string,
  ) {
    for (const name of ['a', 'b', 'lib/e']) this.put(name, `${mark('old')}\n${mark('old')}\n`);
  }

  /** All of the files as one text. */
  get state() {
    return JSON.stringify(this.names(true).map((name) => [name, this.text(name)]));
  }

  get lostLines() {
    const { state } = this;

    return this.usersLines.filter((line) => !state.includes(line));
  }

  save() {
    const name = this.random.pick(NAMES);

    this.usersLines.push(this.mark('user'));
    this.put(name, `${this.text(name) ?? ''}${this.usersLines.at(-1)}\n`);

    return name;
  }

  edit(): ScriptedStep {
    const path = this.random.pick(NAMES);
    const line = this.random.pick(this.text(path)?.split('\n').filter(Boolean) ?? []);
    const fresh = this.mark('edit');

    if (!line) return { tool: { name: 'write_file', args: { path, content: `${fresh}\n` } } };

    const kept = USERS.test(line) || this.random.chance(0.5) ? `${line}\n` : '';

    return { tool: { name: 'edit_file', args: { path, old_text: line, new_text: kept + fresh } } };
  }

  /** Does one of the things that a command does. Returns what. */
  change() {
    const name = this.random.pick(NAMES);
    const free = this.random.pick(this.names(false));
    const text = this.text(name);
    const how =
      text === undefined ? 'append' : this.random.pick(['append', 'move', 'delete', 'format']);

    if (how === 'append') this.put(name, `${text ?? ''}${this.mark('made')}\n`);
    if (how === 'format')
      this.put(
        name,
        text!.replace(/^(?!user).+/gm, (line) => ` ${line}`),
      );
    if (how === 'delete' && !text!.includes('user')) this.tree.remove(`${PROJECT}/${name}`);

    if (how === 'move' && free) {
      this.put(free, text!);
      this.tree.remove(`${PROJECT}/${name}`);
    }

    return `${how} ${name}${how === 'move' ? ` to ${free}` : ''}`;
  }

  private names(exist: boolean) {
    return NAMES.filter((name) => (this.text(name) !== undefined) === exist);
  }

  private text(name: string) {
    const content = this.tree.content(`${PROJECT}/${name}`);

    return content === undefined ? undefined : Buffer.from(content).toString();
  }

  private put(name: string, text: string) {
    this.tree.addFile(`${PROJECT}/${name}`, text);
  }
}
