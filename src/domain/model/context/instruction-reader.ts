import type { LocalDiskPort } from '../../../ports/local-disk.js';
import { Failure, messageOf } from '../../base/failure.js';
import type { Limits } from '../../base/limits.js';
import { oneLine } from '../../base/text/cut.js';
import { isMeantAsFile, referencesIn } from '../../base/text/references.js';
import { checkRepositoryFile, type RepositoryReader } from '../../permissions/repository-file.js';
import { holdsPrivateKey, isSecretFile } from '../../permissions/secrets.js';
import { filesBelow, MOST_ENTRIES } from '../../setup/files-below.js';
import type { Place } from '../../setup/places.js';
import { notUtf8 } from '../../workspace/file-failures.js';
import { baseName, isInside, namesBelow, parentOf, resolvePath } from '../../workspace/paths.js';
import type { Occasion } from './rule-file.js';

const DEEPEST_IMPORT = 5;
/** For one set of instructions: the files that are imported, and the `@` words that are tried. */
const MOST_IMPORTS = 100;
const MOST_REFERENCES = 1000;

const RULE_NAME = /\.mdc?$/i;
const DESCRIPTION_CHARACTERS = 300;

export interface InstructionFile {
  readonly path: string;
  readonly realPath?: string;
  /** For the model. */
  readonly text: string;
  readonly truncated?: boolean;
  /** The file that imports it. */
  readonly importer?: string;
  /** Why it is not in use, as a clause. */
  readonly unused?: string;
  /** For the user. */
  readonly warning?: string;
}

/** A rule that waits for a file that it fits, with what it imports. */
export interface ScopedRule {
  readonly occasion: Extract<Occasion, { type: 'files' }>;
  /** Where its globs start. Absent for the user's own, which fit any project. */
  readonly folder: string | undefined;
  readonly files: readonly InstructionFile[];
}

export interface ReaderOptions extends RepositoryReader {
  /** Where the user's own files are. `disk` has the project's. */
  readonly ownDisk: LocalDiskPort;
  readonly userHome: string | undefined;
  readonly limits: Limits;
}

type Document = NonNullable<Awaited<ReturnType<LocalDiskPort['readDocument']>>>;

/** A file on its way in. */
interface Source {
  readonly place: Place;
  readonly path: string;
  readonly realPath: string;
  readonly document: Document;
  readonly importer?: Source;
}

function refuse(reason: string): never {
  throw new Failure('permission_denied', reason);
}

function chainOf(source: Source | undefined): Source[] {
  return source ? [...chainOf(source.importer), source] : [];
}

function unreadable(path: string, error: unknown): InstructionFile {
  const unused = messageOf(error);
  const warning = `The instructions in ${path} were left out: ${unused}`;

  return { path, text: `[It could not be read: ${unused}]`, unused, warning };
}

/** Reads one set of instructions, each file once. A broken file costs only itself. */
export class InstructionReader {
  readonly files: InstructionFile[] = [];
  readonly rules: ScopedRule[] = [];

  /** The path under which each real path was taken. */
  private readonly taken = new Map<string, string>();
  private references = 0;

  /** `known` is what the model has already. */
  constructor(
    private readonly options: ReaderOptions,
    known: readonly InstructionFile[] = [],
  ) {
    for (const { path, realPath } of known) if (realPath) this.taken.set(realPath, path);
  }

  /** `fallsBack` is for a set that may be all that a project has. */
  async read(places: readonly Place[], fallsBack = false): Promise<this> {
    const wanted = places.filter(({ isFallback }) => fallsBack || !isFallback);
    const found = (await Promise.all(wanted.map((place) => this.sourcesAt(place)))).flat();

    const leading = found.find(
      (each) => 'place' in each && each.place.repository !== undefined && !each.place.isFallback,
    );

    for (const each of found) {
      if (!('place' in each)) this.files.push(each);
      else if (each.place.isFallback && leading) this.passOver(each, leading.path);
      else await (each.place.isFolder ? this.takeRule(each) : this.take(each));
    }

    return this;
  }

  private diskOf({ repository }: Place): LocalDiskPort {
    return repository === undefined ? this.options.ownDisk : this.options.disk;
  }

  private async sourcesAt(place: Place): Promise<(Source | InstructionFile)[]> {
    try {
      const paths = place.isFolder ? await this.rulesIn(place) : [place.path];

      return (await Promise.all(paths.map((path) => this.open(place, path)))).flat();
    } catch (error) {
      return [unreadable(place.path, error)];
    }
  }

  private async rulesIn(place: Place): Promise<string[]> {
    const disk = this.diskOf(place);
    const kind = await disk.kindOf(place.path);
    if (kind !== 'folder') return kind ? [place.path] : [];

    if (place.repository !== undefined) {
      await checkRepositoryFile(place.path, place.repository, this.options);
    }

    const { files, isCut } = await filesBelow(disk, place.path);

    if (isCut) {
      const { path } = place;
      const warning = `Only the first ${MOST_ENTRIES} entries of ${path} were read.`;

      this.files.push({ path, text: '', unused: `all beyond ${MOST_ENTRIES} entries`, warning });
    }

    return files.filter((path) => RULE_NAME.test(path)).sort();
  }

  private async open(place: Place, path: string): Promise<(Source | InstructionFile)[]> {
    const disk = this.diskOf(place);

    try {
      const document = await disk.readDocument(path, this.options.limits.instructionFileBytes);
      if (!document) return [];

      if (place.repository !== undefined) {
        await checkRepositoryFile(path, place.repository, this.options);
      }

      if (document.text.trim() === '') return [{ path, text: '', unused: 'it is empty' }];

      return [{ place, path, document, realPath: await disk.realPath(path) }];
    } catch (error) {
      return [unreadable(path, error)];
    }
  }

  private passOver({ path }: Source, leading: string): void {
    const unused = `it counts only in a project without other instructions, such as ${baseName(leading)}`;

    this.files.push({ path, text: '', unused });
  }

  private async takeRule(source: Source): Promise<void> {
    const { readRule } = await import('./rule-file.js');
    const { place, path, document } = source;
    let rule: ReturnType<typeof readRule>;

    try {
      rule = readRule(document.text);
    } catch (error) {
      return this.take(source, `The rule ${path} applies to all files: ${messageOf(error)}`);
    }

    const { body, occasion } = rule;
    const whole = { ...source, document: { ...document, text: body } };

    if (occasion.type === 'always') {
      await this.take(whole);
    } else if (occasion.type === 'files') {
      // What it imports is not known to the model until it applies.
      const reader = new InstructionReader(this.options, this.files);

      reader.references = this.references;
      await reader.take(whole);
      this.references = reader.references;

      const folder = place.repository === undefined ? undefined : parentOf(parentOf(place.path));

      this.rules.push({ occasion, folder, files: reader.files });
    } else if (occasion.type === 'task') {
      const subject = oneLine(occasion.description, DESCRIPTION_CHARACTERS);

      this.files.push({ path, text: `[Read this file if it fits the task: ${subject}]` });
    } else {
      this.files.push({ path, text: '', unused: 'it applies only when you attach it' });
    }
  }

  private async take(source: Source, problem?: string): Promise<void> {
    const { path, realPath, document, importer } = source;
    const first = this.taken.get(realPath);

    if (first !== undefined) {
      const unused = `it is the same file as ${baseName(first)}`;
      if (first !== path && !importer) this.files.push({ path, text: '', unused });

      return;
    }

    const text = document.text.trim();
    const warning = document.isLossy ? notUtf8(path) : problem;
    const { truncated } = document;

    this.taken.set(realPath, path);
    this.files.push({ path, realPath, text, truncated, importer: importer?.path, warning });

    // In code or data that is imported, an `@` means something else.
    if (importer && !/^[^.]*$|\.(?:md[cx]?|markdown|txt)$/i.test(baseName(path))) return;

    for (const reference of referencesIn(text)) {
      if ((this.references += 1) <= MOST_REFERENCES) await this.follow(reference, source);
    }
  }

  private async follow(reference: string, importer: Source): Promise<void> {
    const { place } = importer;
    const disk = this.diskOf(place);
    const paths = this.pathsOf(reference, importer);
    const kinds = await Promise.all(paths.map((each) => disk.kindOf(each).catch(() => undefined)));
    const found = paths[kinds.indexOf('file')];
    if (found === undefined && !isMeantAsFile(reference)) return;

    const path = found ?? paths[0] ?? reference;

    try {
      const realPath = await disk.realPath(path);

      await this.checkImport(path, realPath, importer);
      if (found === undefined) refuse(kinds[0] ? 'it is not a file.' : 'there is no such file.');
      if (this.taken.has(realPath)) return;

      this.checkRoom(importer);

      const document = await disk.readDocument(realPath, this.options.limits.instructionFileBytes);
      if (!document || document.text.includes('\0')) refuse('it is not a text file.');
      if (holdsPrivateKey(document.text)) refuse('it may hold secrets.');

      await this.take({ place, path, realPath, document, importer });
    } catch (error) {
      const unused = messageOf(error);
      const warning = `The import @${oneLine(reference, 200)} in ${importer.path} was left out: ${unused}`;

      if (this.files.some((file) => file.path === path && file.unused === unused)) return;
      this.files.push({ path, text: '', importer: importer.path, unused, warning });
    }
  }

  /** A link's imports lie beside it, or else beside the file that it leads to. */
  private pathsOf(reference: string, { path, realPath }: Source): string[] {
    const { userHome } = this.options;

    if (userHome !== undefined && /^~[\\/]/.test(reference)) {
      return [resolvePath(userHome, `.${reference.slice(1)}`)];
    }

    return [...new Set([path, realPath].map((each) => resolvePath(parentOf(each), reference)))];
  }

  private checkRoom(importer: Source): void {
    if (chainOf(importer).length > DEEPEST_IMPORT) {
      refuse(`imports go only ${DEEPEST_IMPORT} deep.`);
    }

    if (this.files.filter((file) => file.importer && file.realPath).length >= MOST_IMPORTS) {
      refuse(`only ${MOST_IMPORTS} files are imported.`);
    }
  }

  private async checkImport(path: string, real: string, importer: Source): Promise<void> {
    const { ownDisk, home, hiddenFiles } = this.options;
    const [realHome, isHidden] = await Promise.all([ownDisk.realPath(home), hiddenFiles()]);
    const chain = chainOf(importer);

    if (chain.some(({ realPath }) => realPath === real)) refuse('the imports form a loop.');
    await this.checkReach(real, realHome, chain[0] ?? importer);
    if (isHidden(path) || isHidden(real)) refuse('a deny rule hides it.');
    if (isSecretFile(path, home) || isSecretFile(real, realHome)) refuse('it may hold secrets.');
  }

  private async checkReach(real: string, realHome: string, top: Source): Promise<void> {
    const { place } = top;
    const disk = this.diskOf(place);

    if (place.repository === undefined) {
      // Dotfiles are often links into a folder that holds the rest of them too.
      const own = [realHome, await disk.realPath(parentOf(place.path)), parentOf(top.realPath)];
      if (own.some((folder) => isInside(folder, real))) return;

      refuse(`it lies outside ${parentOf(place.path)}.`);
    }

    // Berth's home also holds what was said and done in other projects.
    const [first] = namesBelow(realHome, real) ?? [];
    if (first !== undefined && first !== 'sessions' && RULE_NAME.test(real)) return;
    if (first === 'sessions' && !isInside(realHome, top.realPath)) refuse("it is a session's.");
    if (!isInside(await disk.realPath(place.repository), real))
      refuse('it lies outside the project.');
  }
}
