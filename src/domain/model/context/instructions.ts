import type { LocalDiskPort } from '../../../ports/local-disk.js';
import type { Limits } from '../../base/limits.js';
import { head } from '../../base/text/cut.js';
import { code, codeList } from '../../base/text/format.js';
import type { PermissionGate } from '../../permissions/permission-gate.js';
import { projectFolders } from '../../permissions/repository-file.js';
import { type Homes, placesIn, placesOf } from '../../setup/places.js';
import { Problems } from '../../setup/problems.js';
import type { SetupFile, SetupSource } from '../../setup/setup-files.js';
import { baseName, displayPath, namesBelow, parentOf, resolvePath } from '../../workspace/paths.js';
import type { Workspace } from '../../workspace/workspace.js';
import {
  type InstructionFile,
  InstructionReader,
  type ReaderOptions,
  type ScopedRule,
} from './instruction-reader.js';

export interface InstructionsDependencies {
  /** Where Berth's own files are. */
  readonly disk: LocalDiskPort;
  readonly homes: Homes;
  readonly gate: Pick<PermissionGate, 'hiddenFiles'>;
  readonly limits: Limits;
}

/** One file, as the model gets it. */
interface Section {
  readonly path: string;
  readonly heading: string;
  readonly text: string;
}

type Warn = (title: string) => void;

/** What lies in these was written by strangers, for their own projects. */
const FOREIGN_FOLDER = /^(?:node_modules|site-packages|\.git|\.venv)$/;

const DEEPEST_FOLDER = 40;

const CUT = '[Cut short. Read the file for the rest.]';
const BEFORE_HEADING = /^(?=#+ )/m;
const MOST_LISTED_GLOBS = 10;
/** A shorter passage costs no more than the pointer to it. */
const SHORTEST_REPEAT = 80;

/** Many keep the same words in two files, one for each agent. Leaves each file what is new in it. */
function withoutRepeats(files: readonly InstructionFile[]): InstructionFile[] {
  const texts = new Set<string>();
  const firsts = new Map<string, string>();

  return files.map((file) => {
    const { path, realPath, text, importer, truncated } = file;
    if (importer || !realPath) return file;
    if (texts.has(text) && !truncated) return { ...file, text: '' };

    texts.add(text);

    // Only whole sections, since a line may mean something else under another heading.
    const sections = text.split(BEFORE_HEADING).map((section) => {
      const key = `${parentOf(path)}\n${section.trim()}`;
      const first = firsts.get(key) ?? path;
      const [heading = ''] = /^#+ .*\n/.exec(section) ?? [];
      const isRepeat = first !== path && section.length > SHORTEST_REPEAT;

      firsts.set(key, first);

      return isRepeat ? `${heading}[As in ${baseName(first)}.]\n\n` : section;
    });

    return { ...file, text: sections.join('').trimEnd() };
  });
}

/** A file that only points to others has nothing to say itself. */
function hasWords(text: string): boolean {
  return /(?:^|\s)[^@\s]/.test(text);
}

/** The most specific file has the first claim on the room, and imports have the last. */
function sectionsOf(files: readonly InstructionFile[], room: number, scope = ''): Section[] {
  const wanted = withoutRepeats(files)
    .filter(({ text }) => hasWords(text))
    .map((file) => ({ ...file }));

  const claims = [
    ...wanted.filter(({ importer }) => !importer).reverse(),
    ...wanted.filter(({ importer }) => importer),
  ];
  let left = room;

  for (const file of claims) {
    const kept = head(file.text, left);

    left -= kept.length;
    if (file.truncated || kept !== file.text) file.text = `${kept}\n${CUT}`;
  }

  return wanted.map(({ path, text, importer }) => ({
    path,
    heading: `Instructions from ${path}${importer ? '' : scope}:`,
    text,
  }));
}

function oncePerPath<Entry extends { readonly path: string }>(entries: readonly Entry[]): Entry[] {
  const firsts = new Map<string, Entry>();
  for (const entry of entries) if (!firsts.has(entry.path)) firsts.set(entry.path, entry);

  return [...firsts.values()];
}

/** What holds from the start, and what has been looked for since. */
interface Reading {
  readonly base: InstructionReader;
  /** The real paths of the repository's top and the other roots. */
  tops?: Promise<readonly Top[]>;
  readonly subfolders: Map<string, Promise<InstructionReader>>;
}

interface Top {
  readonly path: string;
  readonly real: string;
}

/** Reads the user's and the project's instructions for agents. It scans no tree. */
export class Instructions implements SetupSource {
  private readonly problems = new Problems();
  private readonly readings = new WeakMap<Workspace, Reading>();
  /** The subfolders that have turned out to have instructions, each with its root. */
  private readonly known = new Map<string, string>();
  private project?: { readonly cwd: string; readonly folders: Promise<readonly string[]> };

  constructor(private readonly dependencies: InstructionsDependencies) {}

  /** Reads afresh what always holds, the most specific last. Empty if there is nothing. */
  async read(workspace: Workspace, warn: Warn): Promise<string> {
    const { files } = (await this.readAfresh(workspace)).base;

    this.tell(files, warn);

    return sectionsOf(files, this.dependencies.limits.instructionCharacters)
      .map(({ heading, text }) => `${heading}\n\n${text}`)
      .join('\n\n');
  }

  /** What also holds for these files and folders. A folder is looked at once after each `read`. */
  async readFor(paths: readonly string[], workspace: Workspace, warn: Warn): Promise<Section[]> {
    if (!workspace.disk || paths.length === 0) return [];

    const reading = this.readings.get(workspace) ?? (await this.readAfresh(workspace));

    const lists = await Promise.all(
      paths.map((path) => this.sectionsFor(path, workspace, reading, warn)),
    );

    return oncePerPath(lists.flat());
  }

  async setupFiles(workspace: Workspace): Promise<readonly SetupFile[]> {
    const { base } = await this.readAfresh(workspace);
    const below = await Promise.all(
      [...this.known].map(([folder, top]) => this.readSubfolder(folder, top, workspace, base)),
    );

    const listed = [base, ...below].flatMap((reader) => [
      ...this.list(reader.files, workspace, reader === base ? undefined : 'for its folder'),
      ...reader.rules.flatMap(({ files, occasion }) =>
        this.list(files, workspace, `for ${codeList(occasion.globs, MOST_LISTED_GLOBS)}`),
      ),
    ]);

    return oncePerPath(listed);
  }

  private list(files: readonly InstructionFile[], { cwd }: Workspace, scope?: string): SetupFile[] {
    const sections = sectionsOf(files, this.dependencies.limits.instructionCharacters);

    return files.map(({ path, text, importer, unused, warning }) => {
      const section = sections.find((each) => each.path === path);
      const origin = importer && `imported by ${code(displayPath(cwd, importer))}`;
      const isRepeat = !section && hasWords(text);
      const why = unused ?? (isRepeat ? 'another file has the same text' : undefined);
      const notes = [origin ?? scope, section?.text.endsWith(CUT) && 'cut short', warning];

      return why === undefined
        ? { kind: 'instructions', path, note: notes.filter(Boolean).join('; ') || undefined }
        : { kind: 'instructions', path, unused: origin ? `${origin}, but ${why}` : why };
    });
  }

  private async foldersOf({ cwd, disk, ignoresProject }: Workspace): Promise<readonly string[]> {
    if (!disk || ignoresProject) return [];
    if (this.project?.cwd !== cwd) this.project = { cwd, folders: projectFolders(disk, cwd) };

    return this.project.folders;
  }

  private optionsFor(workspace: Workspace): ReaderOptions {
    const { disk: ownDisk, homes, gate, limits } = this.dependencies;
    const { home, userHome } = homes;
    const hiddenFiles: ReaderOptions['hiddenFiles'] = () => gate.hiddenFiles(workspace);

    return { disk: workspace.disk ?? ownDisk, ownDisk, home, userHome, limits, hiddenFiles };
  }

  private async readAfresh(workspace: Workspace): Promise<Reading> {
    const folders = await this.foldersOf(workspace);
    const places = placesOf(['instructions'], { ...this.dependencies.homes, folders });
    const base = await new InstructionReader(this.optionsFor(workspace)).read(places, true);
    const reading: Reading = { base, subfolders: new Map() };

    this.readings.set(workspace, reading);

    return reading;
  }

  private async readSubfolder(
    folder: string,
    top: string,
    workspace: Workspace,
    base: InstructionReader,
  ): Promise<InstructionReader> {
    const reader = new InstructionReader(this.optionsFor(workspace), base.files);

    await reader.read(placesIn('instructions', folder, top), folder === top);
    if (reader.files.length + reader.rules.length > 0) this.known.set(folder, top);

    return reader;
  }

  /** The root that a path lies in once links are followed, and the way down from there. */
  private async locate(
    path: string,
    workspace: Workspace,
    reading: Reading,
  ): Promise<{ top: string; names: readonly string[]; isFolder: boolean } | undefined> {
    const { disk } = this.optionsFor(workspace);
    const realOf = (each: string): Promise<string> => disk.realPath(each).catch(() => each);
    const [repository = workspace.cwd] = await this.foldersOf(workspace);

    reading.tops ??= Promise.all(
      [repository, ...workspace.roots].map(async (each) => ({
        path: each,
        real: await realOf(each),
      })),
    );

    const [real, kind] = await Promise.all([disk.realPath(path), disk.kindOf(path)]);

    for (const top of await reading.tops) {
      const names = namesBelow(top.real, real);
      if (names) return { top: top.path, names, isFolder: kind === 'folder' };
    }

    return undefined;
  }

  private async sectionsFor(
    path: string,
    workspace: Workspace,
    reading: Reading,
    warn: Warn,
  ): Promise<Section[]> {
    // The model may name any path at all, and its call has told it what is wrong with that.
    const place = await this.locate(path, workspace, reading).catch(() => undefined);
    if (!place) return [];

    const { top, names, isFolder } = place;
    const { base, subfolders } = reading;
    const file = resolvePath(top, `./${names.join('/')}`);
    const folders = [top];

    for (const name of isFolder ? names : names.slice(0, -1)) {
      if (FOREIGN_FOLDER.test(name) || folders.length > DEEPEST_FOLDER) break;

      folders.push(resolvePath(folders.at(-1) ?? top, `./${name}`));
    }

    const covered = workspace.ignoresProject ? folders : await this.foldersOf(workspace);
    const sets: [files: readonly InstructionFile[], scope: string][] = [];

    const addFitting = (rules: readonly ScopedRule[]): void => {
      for (const { occasion, folder = top, files } of rules) {
        const relative = namesBelow(folder, file)?.join('/');

        if (relative && occasion.fits(relative)) {
          sets.push([files, `, for ${occasion.globs.join(', ')}`]);
        }
      }
    };

    addFitting(base.rules);

    for (const folder of folders.filter((each) => !covered.includes(each))) {
      const found = subfolders.get(folder) ?? this.readSubfolder(folder, top, workspace, base);

      subfolders.set(folder, found);
      const { files, rules } = await found;

      sets.push([files, `, for all below ${folder}`]);
      addFitting(rules);
    }

    return sets.flatMap(([files, scope]) => {
      this.tell(files, warn);

      return sectionsOf(files, this.dependencies.limits.instructionCharacters, scope);
    });
  }

  private tell(files: readonly InstructionFile[], warn: Warn): void {
    const warnings = files.flatMap(({ warning }) => warning ?? []);

    for (const title of this.problems.newAmong(warnings)) warn(title);
  }
}
