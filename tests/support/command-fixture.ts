import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import * as fs from 'node:fs';
import { dirname, join } from 'node:path';
import { FileWriter } from '../../src/adapters/local/files/file-writer.js';
import { LocalDisk } from '../../src/adapters/local/files/local-disk.js';
import { LocalEntries } from '../../src/adapters/local/files/local-entries.js';
import { SystemClock } from '../../src/adapters/local/system-clock.js';
import type { FileVersion, UncoveredChange } from '../../src/domain/base/events/file-change.js';
import { DEFAULT_LIMITS } from '../../src/domain/base/limits.js';
import { chooseFiles } from '../../src/domain/workspace/editor-files.js';
import { toLf, withoutMark } from '../../src/domain/workspace/line-endings.js';
import { FileFixture } from './file-fixture.js';
import { localFiles } from './local-files.js';

/** Shows files without their mark and CRLF, saves what it is given, and keeps unsaved text apart. */
class Editor {
  readonly unsaved = new Map<string, string>();
  readonly writes: [path: string, text: string][] = [];
  format = (text: string) => text;

  async read(path: string) {
    const saved = fs.existsSync(path)
      ? toLf(withoutMark(fs.readFileSync(path, 'utf8')))
      : undefined;

    return this.unsaved.get(path) ?? saved;
  }

  async write(path: string, text: string) {
    this.writes.push([path, text]);
    this.unsaved.delete(path);
    fs.mkdirSync(dirname(path), { recursive: true });
    fs.writeFileSync(path, this.format(text));
  }
}

/** A workspace on the real disk, in which real commands run and are recorded. */
export class CommandFixture extends FileFixture {
  readonly kept = new Map<string, Buffer>();
  readonly editor: Editor;
  readonly entries: LocalEntries;

  constructor(
    readonly cwd: string,
    home: string,
    hasEditor: boolean,
  ) {
    const [port, disk, clock] = [new Editor(), new LocalDisk(), new SystemClock()];
    const editor = { port, reads: hasEditor, writes: hasEditor };
    const limits = { ...DEFAULT_LIMITS, staleBufferSeconds: 0 };

    super(cwd, chooseFiles({ editor, local: localFiles(home), disk, clock, limits }), disk);

    this.editor = port;
    this.entries = new LocalEntries(new FileWriter(home, clock));

    const checkpoints = {
      contentOf: async ({ id }: FileVersion) => this.kept.get(id),
      noteEdit: async () => {},
    };
    Object.assign(this.workspace, { entries: this.entries, checkpoints });
  }

  path = (name: string) => join(this.cwd, name);
  text = (name: string) => fs.readFileSync(this.path(name), 'utf8');

  /** As the user would run it. */
  byHand(line: string) {
    execFileSync('sh', ['-ec', line], { cwd: this.cwd, stdio: 'pipe' });
  }

  /** As the model would. Whatever `uncovered` names is left out of the changes. */
  async command(line: string, uncovered: UncoveredChange[] = []) {
    const old = this.scan();
    this.byHand(`(${line}) || true`);
    const now = this.scan();

    const changes = [...new Set([...old.keys(), ...now.keys()])]
      .sort()
      .map((path) => ({ path, before: old.get(path) ?? null, after: now.get(path) ?? null }))
      .filter(({ before, after }) => JSON.stringify(before) !== JSON.stringify(after))
      .filter(({ path }) => uncovered.every((each) => each.path !== path));

    if (changes.length + uncovered.length === 0) return;

    await this.recorder.record([{ type: 'command_changed_files', changes, uncovered }]);
  }

  /** The mode and content of every file and link, by name. */
  files() {
    return Object.fromEntries(
      [...this.scan()].map(([path, { id, mode }]) => [
        path.slice(this.cwd.length + 1),
        `${mode.toString(8)} ${this.kept.get(id)?.toString('latin1')}`,
      ]),
    );
  }

  private scan(folder = this.cwd, found = new Map<string, FileVersion>()) {
    for (const name of fs.readdirSync(folder)) {
      const path = join(folder, name);
      const stats = fs.lstatSync(path);

      if (stats.isDirectory()) {
        this.scan(path, found);
      } else {
        const bytes = stats.isFile() ? fs.readFileSync(path) : fs.readlinkSync(path, 'buffer');
        const id = createHash('sha1').update(bytes).digest('hex');

        this.kept.set(id, bytes);
        found.set(path, { id, mode: stats.mode });
      }
    }

    return found;
  }
}
