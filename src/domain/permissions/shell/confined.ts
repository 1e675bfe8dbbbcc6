// Whether a line in the sandbox would destroy something that an undo could not bring back.
import type { Doomed } from '../../../ports/checkpoints.js';
import { code } from '../../base/text/format.js';
import { displayPath, isInside, namesBelow, parentOf, resolvePath } from '../../workspace/paths.js';
import type { JudgeContext } from '../verdict.js';
import type { WorkspaceRules } from '../workspace-rules.js';
import type { CommandLine, ShellWord } from './command-line.js';
import { Listings } from './confined-listing.js';
import { MKTEMP, Operands, SOME_NUMBER, WILDCARD } from './confined-operands.js';
import {
  type Effect,
  effectsOf,
  type Link,
  linkOf,
  namesDestroyer,
  output,
  passedArguments,
  type Removal,
  type Transfer,
} from './confined-programs.js';
import { type PossibleCommands, WRAPPED_WORDS } from './possible-commands.js';
import { DESTRUCTIVE, programOf, SHELLS } from './programs.js';

const MOST_FOLDERS = 16;

/** The changes of folder that are followed in one line. */
const MOST_MOVES = 64;

const MOST_LINKS = 256;

/** Paths that are looked at for one line. */
const MOST_LOOKS = 20_000;

const UNKNOWN = 'Berth cannot tell beforehand what this would delete or overwrite.';

/** Undefined after a `cd` to a folder that cannot be known. */
type Folders = readonly string[] | undefined;

interface Named {
  readonly text: string;
  readonly path: string;
}

export interface ConfinedLine {
  readonly text: string;
  readonly parsed: CommandLine;
  readonly possible: PossibleCommands;
  /** The real folder that it starts in. */
  readonly folder: string;
  readonly background: boolean | undefined;
  /** Whether an allow rule covers this command. */
  readonly isRuled: (words: readonly ShellWord[]) => boolean;
}

class Unknowable extends Error {}

function known<T>(value: T | undefined): T {
  if (value === undefined) throw new Unknowable();

  return value;
}

function lastName(text: string): string {
  return text.replace(/\/+$/, '').replace(/^.*\//s, '');
}

/** Gathers what a line destroys. It is given the effects last first, to know where a move ends. */
class Destruction {
  readonly doomed: Doomed[] = [];
  /** Where later commands destroy, or take away, whatever has come to be there. */
  private readonly swept = new Set<string>();
  private looks = 0;

  constructor(
    readonly operands: Operands,
    private readonly listings: Listings,
    private readonly rules: WorkspaceRules,
    /** The real path of `/tmp`. */
    private readonly scratch: string,
  ) {}

  async add(effect: Effect, folders: Folders): Promise<void> {
    if (effect.type === 'unknown') throw new Unknowable();

    await (effect.type === 'remove'
      ? this.remove(effect, folders)
      : this.transfer(effect, folders));
  }

  async named(word: ShellWord, folders: Folders, follows = false): Promise<Named[]> {
    const found: Named[] = [];

    for (const given of known(this.operands.textsOf(word)).filter(Boolean)) {
      for (const folder of /^(?:\/|~\/|~$)/.test(given) ? ['/'] : known(folders)) {
        const texts = word.isLiteral ? [given] : known(await this.operands.expand(given, folder));

        for (const text of texts) {
          this.look();
          found.push({ text, path: await this.operands.locate(text, folder, follows) });
        }
      }
    }

    return found;
  }

  /** Takes note of the links that a command makes, as far as their places are known. */
  async link(link: Link, folders: Folders, position: number): Promise<void> {
    const { sources, destination, isExact, isFromLink } = link;
    const { operands } = this;
    const named = (word: ShellWord, folder: string): Promise<Named[]> =>
      this.named(word, [folder]).catch(() => []);

    for (const folder of folders ?? []) {
      for (const place of await named(destination, folder)) {
        const real = await operands.real(place.path).catch(() => place.path);
        const isThere = (await this.rules.paths.workspace.disk?.kindOf(real)) === 'folder';
        const isInto = !isExact && (isThere || place.text.endsWith('/') || sources.length > 1);

        for (const word of sources) {
          const found = await named(word, folder);

          for (const text of found.length > 0 ? found.map((it) => it.text) : [undefined]) {
            const path = isInto ? resolvePath(real, lastName(text ?? word.value)) : place.path;
            const start = isFromLink ? parentOf(path) : folder;
            const target =
              text && (await operands.locate(text, start, true).catch(() => undefined));

            if (operands.links.push({ path, target, position }) > MOST_LINKS)
              throw new Unknowable();
          }
        }
      }
    }
  }

  /** As `named`, for a word that may also be a listing. */
  private async removed(word: ShellWord, folders: Folders, follows?: boolean): Promise<Named[]> {
    const listing = this.listings.listingOf(word);
    if (!listing) return this.named(word, folders, follows);

    const found: Named[] = [];

    for (const folder of known(folders)) {
      for (const each of await this.listings.wordsOf(listing, folder))
        found.push(...(await this.named(each, [folder], follows)));
    }

    // It may come to list whatever an earlier command moves.
    for (const root of this.rules.paths.realRoots) this.swept.add(root);

    return found;
  }

  private look(): void {
    if (++this.looks > MOST_LOOKS) throw new Unknowable();
  }

  private async remove(removal: Removal, from: Folders): Promise<void> {
    const { operands, follows, isOutput, selects, states, within = [] } = removal;
    let folders = from;

    for (const word of within)
      folders = (await this.named(word, folders, true)).map(({ path }) => path);

    for (const word of operands) {
      for (const { text, path } of await this.removed(word, folders, follows)) {
        const only = selects && ((file: string) => selects(text, namesBelow(path, file) ?? []));

        // Writing a log anew is ordinary work, although Git mostly ignores it.
        if (isOutput && path.endsWith('.log')) this.swept.add(path);
        else this.doom({ path, only, states });
      }
    }
  }

  private async transfer(transfer: Transfer, folders: Folders): Promise<void> {
    const { type, sources, destination, isExact } = transfer;
    const { paths } = this.rules;
    const later = type === 'move' ? [...this.swept] : [];

    for (const place of await this.named(destination, folders, type === 'copy' && !isExact)) {
      const real = await this.operands.real(place.path);
      const isInto = !isExact && (await paths.workspace.disk?.kindOf(real)) === 'folder';

      for (const word of sources) {
        const isOpen = word.value.includes('{}') || !this.operands.textsOf(word);

        if (isOpen && type !== 'move') {
          this.doom({ path: place.path });
          continue;
        }

        for (const { text, path } of await this.named(word, folders)) {
          const name = lastName(text).replace('{}', '.');
          const to = isInto ? resolvePath(real, name) : place.path;
          const isSwept = later.some((area) => isInside(area, to) || isInside(to, area));

          if (type === 'copy') {
            await this.overwrite(path, to);

            // `rsync`, and BSD's `cp`, take `folder/` for what is in it.
            if (isInto && text.endsWith('/')) await this.overwrite(path, real);
          } else {
            this.doom({ path: to });
            if (type === 'move' && (isSwept || !paths.contains(to))) this.doom({ path });
          }
        }
      }
    }
  }

  /** A folder that is copied onto another replaces only the names that both have. */
  private async overwrite(from: string, to: string): Promise<void> {
    const { disk } = this.rules.paths.workspace;

    this.look();

    if (!disk || (await disk.kindOf(to)) !== 'folder' || (await disk.kindOf(from)) !== 'folder') {
      this.doom({ path: await this.operands.real(to) });

      return;
    }

    const present = new Set(await disk.list(to));

    for (const name of await disk.list(from)) {
      if (present.has(name)) await this.overwrite(resolvePath(from, name), resolvePath(to, name));
    }
  }

  private doom(doomed: Doomed): void {
    const { paths } = this.rules;
    const { path, states } = doomed;
    const wildcard = path.search(WILDCARD);
    const isHarmless = states || isInside(this.scratch, path) || isInside('/dev', path);

    this.swept.add(wildcard < 0 ? path : path.slice(0, path.lastIndexOf('/', wildcard) + 1));

    // A root may itself lie in `/tmp`.
    const roots = paths.realRoots.filter((root) => isInside(path, root));
    const places = paths.contains(path) || !isHarmless ? [path] : roots;

    this.doomed.push(...places.map((place) => ({ ...doomed, path: place })));
  }
}

/** The effects of the command at each position, and of the redirects that come with it. */
function effectsByPosition(
  { possible, isRuled }: ConfinedLine,
  operands: Operands,
  listings: Listings,
): Effect[][] {
  const passed = new Set(possible.commands.flatMap(passedArguments));
  const effects = possible.commands.map((words): Effect[] => {
    const found =
      isRuled(words) || (words[0] && passed.has(words[0]))
        ? []
        : (listings.effectsOfXargs(words) ?? effectsOf(words));

    // After a wrapper, only so many words are known.
    return found.length > 0 && words.length === WRAPPED_WORDS ? [{ type: 'unknown' }] : found;
  });

  for (const { path, isLiteral, overwrites, position } of possible.redirects) {
    if (overwrites)
      (effects[position] ??= []).push(...output([{ value: path, isLiteral, isQuoted: false }]));
  }

  const isKnown = (word: ShellWord): boolean =>
    operands.textsOf(word)?.some((text) => !text.includes(SOME_NUMBER)) === true;

  return effects.map((each) =>
    each.filter((it) => it.type !== 'remove' || !it.isMostlyNew || it.operands.every(isKnown)),
  );
}

/** Whether the word may be empty, with which `cd` succeeds and stays where it is. */
function mayBeEmpty(
  word: ShellWord,
  { parsed, possible }: ConfinedLine,
  operands: Operands,
): boolean {
  const names = new Set(word.isLiteral ? [] : word.value.split(/\W+/));

  return (
    possible.variables.some(({ name }) => names.has(name) && !parsed.assigned.has(name)) ||
    operands.textsOf(word)?.includes('') === true
  );
}

/** Where the command at each position may run. A `cd` that may not hold leaves both folders. */
async function foldersByPosition(
  line: ConfinedLine,
  destruction: Destruction,
  { paths }: WorkspaceRules,
  makesLinks: boolean,
): Promise<Folders[]> {
  const { text, parsed, possible, folder } = line;
  const bare = text
    .replace(MKTEMP, '')
    .replace(/^\w+=\S*[;\n]/, '')
    .replace(/\d?>&\d/g, '');
  const startsWithMove = /^cd [^\s|&;]+ *(?:&&|[;\n])/.test(bare) && !/(?<!&)&(?!&)/.test(bare);
  const all: Folders[] = [[folder]];
  const beforeWrappers: Folders[] = [];
  let moves = 0;

  for (const [position, words] of possible.commands.entries()) {
    const [first] = words;
    const args = words.slice(1);
    const from = all[position];
    const wrapped = possible.moves.get(words);
    const link = makesLinks && linkOf(words);
    const word = args.at(-1) ?? { value: '~', isLiteral: true, isQuoted: false };
    const turnsStack = first?.value === 'pushd' && !/^[^-+]/.test(args[0]?.value ?? '');

    if (link) await destruction.link(link, from, position);

    if (wrapped === 'back') {
      all.push(beforeWrappers.pop());
    } else if (wrapped) {
      const to = await destruction.named(wrapped, from, true).catch(() => []);

      // The shell still expands the command's words in the folder outside.
      const both = from && [...new Set([...from, ...to.map(({ path }) => path)])];

      beforeWrappers.push(from);
      all.push(to.length === 0 || (both?.length ?? 0) > MOST_FOLDERS ? undefined : both);
    } else if (!/^(?:cd|pushd|popd)$/.test(first?.value ?? '')) {
      all.push(from);
    } else if (++moves > MOST_MOVES) {
      all.push(undefined);
    } else if (word.value === '-' || first?.value === 'popd' || turnsStack) {
      const addsFolder = turnsStack && args.length > 1;

      all.push(
        addsFolder || all.includes(undefined)
          ? undefined
          : [...new Set(all.flatMap((it) => it ?? []))],
      );
    } else {
      const to = (await destruction.named(word, from, true).catch(() => [])).map(
        ({ path }) => path,
      );
      const isThere =
        to[0] !== undefined && (await paths.workspace.disk?.kindOf(to[0])) === 'folder';
      const holds = parsed.vital.has(words) || (position === 0 && startsWithMove && isThere);
      const next =
        holds && !mayBeEmpty(word, line, destruction.operands)
          ? to
          : from && [...new Set([...from, ...to])];

      all.push(to.length === 0 || (next?.length ?? 0) > MOST_FOLDERS ? undefined : next);
    }
  }

  return all;
}

async function doomedBy(
  line: ConfinedLine,
  context: JudgeContext,
  makesLinks = line.possible.commands.some(linkOf),
): Promise<Doomed[]> {
  const { rules } = context;
  const listings = new Listings(line, context);
  const operands = new Operands(line.possible, rules);
  const effects = effectsByPosition(line, operands, listings);
  if (effects.every((each) => each.length === 0)) return [];

  const destruction = new Destruction(
    operands,
    listings,
    rules,
    await rules.paths.realOrGiven('/tmp'),
  );
  const folders = await foldersByPosition(line, destruction, rules, makesLinks);

  for (const [position, each] of [...effects.entries()].reverse()) {
    operands.links = operands.links.filter((link) => link.position < position);
    for (const effect of each) await destruction.add(effect, folders[position]);
  }

  // Making a link may fail, and then what is there now counts.
  return makesLinks
    ? [...destruction.doomed, ...(await doomedBy(line, context, false))]
    : destruction.doomed;
}

/** Whether it may run a destructive command that it only spells, as in `echo rm a | sh`. */
function hidesDestroyer({ text, parsed }: ConfinedLine): boolean {
  if (!parsed.isUnderstood) return text.split(/\W+/).some((word) => DESTRUCTIVE.has(word));

  const at = parsed.commands.findLastIndex(
    (command) =>
      parsed.piped.has(command) &&
      SHELLS.has(programOf(command.words[0]?.value ?? '')) &&
      command.words.slice(1).every(({ value }) => value.startsWith('-')),
  );

  return parsed.commands
    .slice(0, Math.max(0, at))
    .some(({ words, input }) =>
      [...words.slice(1).map(({ value }) => value), ...input].some(namesDestroyer),
    );
}

/** Why the line must ask although it is confined, in words for the user. */
export async function lossBy(
  line: ConfinedLine,
  context: JudgeContext,
): Promise<string | undefined> {
  const { paths } = context.rules;
  if (hidesDestroyer(line)) return UNKNOWN;

  // Also for a folder that cannot be listed, or a wildcard that cannot be read.
  const doomed = await doomedBy(line, context).catch(() => undefined);
  if (!doomed) return UNKNOWN;
  if (doomed.length === 0) return undefined;

  const describe = (path: string, reason: string): string =>
    `/undo could not bring back ${code(displayPath(paths.project, path))}: ${reason}.`;

  if (context.firstUncovered && paths.workspace.checkpoints && !line.background) {
    const gap = await context.firstUncovered(doomed);

    return gap && describe(gap.path, gap.reason);
  }

  const reason = `no checkpoint is taken ${line.background ? 'of a background command' : 'here'}`;

  for (const { path } of doomed) {
    const { disk } = paths.workspace;

    if (!disk || (await disk.kindOf(path).catch(() => true))) return describe(path, reason);
  }

  return undefined;
}
