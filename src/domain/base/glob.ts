import picomatch from 'picomatch';
import { Failure } from './failure.js';

// A step takes all the offsets in a path that a glob can have reached, and gives those that it can
// reach next. No offset is tried twice, so nothing backtracks as it does in a regular expression.

/** Offsets are ascending and each given once. */
type Step = (path: string, offsets: readonly number[]) => readonly number[];

function span(first: number, last: number): number[] {
  const offsets: number[] = [];
  for (let offset = first; offset <= last; offset += 1) offsets.push(offset);

  return offsets;
}

function ordered(offsets: Iterable<number>): number[] {
  return [...new Set(offsets)].sort((a, b) => a - b);
}

function literal(text: string): Step {
  return (path, offsets) =>
    offsets.filter((offset) => path.startsWith(text, offset)).map((offset) => offset + text.length);
}

function character(fits: (character: string) => boolean): Step {
  return (path, offsets) =>
    offsets
      .filter((offset) => offset < path.length && path[offset] !== '/' && fits(path.charAt(offset)))
      .map((offset) => offset + 1);
}

const withinName: Step = (path, offsets) => {
  const reached: number[] = [];
  let next = 0;

  for (const offset of offsets) {
    if (offset < next) continue;

    next = offset;
    do reached.push(next);
    while (next++ < path.length && path[next - 1] !== '/');
  }

  return reached;
};

const anything: Step = (path, [first = Infinity]) => span(first, path.length);

const anyFolders: Step = (path, offsets) =>
  anything(path, offsets).filter((offset) => offset === offsets[0] || path[offset - 1] === '/');

function sequence(steps: readonly Step[]): Step {
  return (path, start) => {
    let offsets = start;

    for (const step of steps) {
      if (offsets.length === 0) break;

      offsets = step(path, offsets);
    }

    return offsets;
  };
}

function either(steps: readonly Step[]): Step {
  return (path, offsets) => ordered(steps.flatMap((step) => step(path, offsets)));
}

function optional(step: Step): Step {
  return either([sequence([]), step]);
}

function repeated(step: Step): Step {
  return (path, offsets) => {
    const reached = new Set<number>();

    for (let fresh = step(path, offsets); fresh.length > 0;) {
      for (const offset of fresh) reached.add(offset);
      fresh = step(path, fresh).filter((offset) => !reached.has(offset));
    }

    return ordered(reached);
  };
}

/** Any part of a name that the step does not match. */
function otherThan(step: Step): Step {
  return (path, offsets) =>
    ordered(
      offsets.flatMap((offset) => {
        const matched = new Set(step(path, [offset]));

        return withinName(path, [offset]).filter((end) => !matched.has(end));
      }),
    );
}

/** An escape, a class, a range, stars with their slashes, a group's opening, or one character. */
const TOKEN =
  /\\.|\[[!^]?\]?(?:\[:\w+:\]|\\.|[^\]\\/[]|\[(?!:\w+:\]))*\]|\{\w\.\.\w\}|\/\*\*$|\*\*+\/?|[?*+@!]\(|./gs;

/** Room for the longest glob of a permission rule with every character escaped. */
const LONGEST_GLOB = 8200;
const DEEPEST_GROUP = 64;
const GROUP_EDGE = /^(?:[{},|)]|.?\()$/;

/** Text that must be there as it stands, or else a step. */
type Piece = string | Step;

function refuse(reason: string): never {
  throw new Failure('invalid_input', `The glob cannot be used: ${reason}. Write a simpler one.`);
}

function stepOf(pieces: readonly Piece[]): Step {
  return sequence(pieces.map((piece) => (typeof piece === 'string' ? literal(piece) : piece)));
}

/** Picomatch reads the class. Folders such as `[id]` are common, so it also matches itself. */
function classStep(token: string, nocase: boolean): Step {
  const fits = picomatch(`_${token}`, { nocase, posix: true, windows: false });

  return either([character((each) => fits(`_${each}`)), literal(token)]);
}

/** For each group that is closed and offers a choice, the tokens that bound its alternatives. */
function groupsIn(tokens: readonly string[]): Map<number, number[]> {
  const groups = new Map<number, number[]>();
  const open: { start: number; marks: string; ends: number[] }[] = [];

  for (const [index, token] of tokens.entries()) {
    const group = open.at(-1);
    if (open.length > DEEPEST_GROUP) refuse('its brackets are nested too deeply');

    if (token === '{' || /^[?*+@!]?\($/.test(token)) {
      open.push({ start: index, marks: token === '{' ? ',}' : '|)', ends: [] });
    } else if (token === group?.marks[0]) {
      group.ends.push(index);
    } else if (token === group?.marks[1]) {
      const isGroup = group.ends.length > 0 || tokens[group.start]?.length === 2;

      if (isGroup) groups.set(group.start, [...group.ends, index]);
      open.pop();
    }
  }

  return groups;
}

class GlobReader {
  private readonly tokens: readonly string[];
  private readonly groups: ReadonlyMap<number, readonly number[]>;

  constructor(
    glob: string,
    private readonly ignoresCase: boolean,
  ) {
    this.tokens = glob.match(TOKEN) ?? [];
    this.groups = groupsIn(this.tokens);
  }

  read(start = 0, end = this.tokens.length, isInLoop = false): Piece[] {
    const pieces: Piece[] = [];

    for (let index = start; index < end; index += 1) {
      const ends = this.groups.get(index);
      const last = pieces.at(-1);
      const piece = ends ? this.group(index, ends, isInLoop) : this.single(index);

      if (typeof piece === 'string' && typeof last === 'string') pieces.splice(-1, 1, last + piece);
      else pieces.push(piece);

      index = ends?.at(-1) ?? index;
    }

    return pieces;
  }

  private group(start: number, ends: readonly number[], isInLoop: boolean): Step {
    const kind = this.tokens[start]?.charAt(0) ?? '';
    const isLoop = '*+!'.includes(kind);

    // Each level would multiply the cost by the length of the path.
    if (isLoop && isInLoop) refuse('*(), +() and !() cannot hold one another');

    const choice = either(
      ends.map((end, n) => stepOf(this.read((ends[n - 1] ?? start) + 1, end, isLoop || isInLoop))),
    );

    if (kind === '?') return optional(choice);
    if (kind === '*') return optional(repeated(choice));
    if (kind === '+') return repeated(choice);

    return kind === '!' ? otherThan(choice) : choice;
  }

  private single(index: number): Piece {
    const token = this.tokens[index] ?? '';

    if (token === '*') return withinName;
    if (token === '?') return character(() => true);
    if (token.length === 1) return token;
    if (token.startsWith('\\')) return token.slice(1);
    if (token.startsWith('[')) return classStep(token, this.ignoresCase);
    if (token.startsWith('{'))
      return classStep(`[${token.charAt(1)}-${token.charAt(4)}]`, this.ignoresCase);
    if (token.startsWith('**')) return this.stars(index, token.endsWith('/'));
    if (token !== '/**') return token;

    const below = stepOf(['/', anything]);

    // `a/**` fits `a` too, but `a/*/**` is not meant for the files directly in `a`.
    return this.tokens[index - 1] === '*' ? below : optional(below);
  }

  /** Two stars cross folders only as a whole name, or before an ending, as in `**.pem`. */
  private stars(index: number, hasSlash: boolean): Step {
    const before = this.tokens[index - 1] ?? '/';
    const after = this.tokens[index + 1] ?? '}';
    const startsName = before.endsWith('/') || GROUP_EDGE.test(before);

    if (hasSlash) return startsName ? anyFolders : stepOf([withinName, '/']);

    const endsName = GROUP_EDGE.test(after) || (index === 0 && after === '.');

    return startsName && endsName ? anything : withinName;
  }
}

/** A test of paths with forward slashes, whose cost is polynomial whatever the glob is. */
export function compileGlob(glob: string, ignoresCase: boolean): (path: string) => boolean {
  if (glob.length > LONGEST_GLOB) refuse('it is too long');

  const fold = (text: string): string => (ignoresCase ? text.toLowerCase() : text);
  const pieces = new GlobReader(fold(glob).replace(/^(?:\.\/)+/, ''), ignoresCase).read();
  const texts = pieces.filter((piece) => typeof piece === 'string');
  const step = stepOf(pieces);

  return (given) => {
    const path = fold(given);

    // Most paths lack some plain part of the glob, which is far quicker to see.
    return texts.every((text) => path.includes(text)) && step(path, [0]).at(-1) === path.length;
  };
}
