// Works out how a model's indentation relates to a file's, to give new lines the file's.

const [TAB, TWO, FOUR] = ['\t', '  ', '    '];

/** One level, as people write it. A step of eight is more often a continued line. */
const STEPS = [TAB, FOUR, TWO, '   '];
const UNITS = [...STEPS, FOUR + FOUR];

export function indentOf(line: string): string {
  return /^[ \t]*/.exec(line)?.[0] ?? '';
}

export function hasText(line: string): boolean {
  return line.trim() !== '';
}

/** What is most often added from one line to the next. */
export function stepOf(...texts: readonly (readonly string[])[]): string | undefined {
  const counts = new Map<string, number>();

  for (const lines of texts) {
    const indents = lines.filter(hasText).map(indentOf);

    for (const [index, indent] of indents.entries()) {
      const step = indent.slice((indents[index - 1] ?? indent).length);
      if (STEPS.includes(step)) counts.set(step, (counts.get(step) ?? 0) + 1);
    }
  }

  return [...counts].sort((a, b) => b[1] - a[1])[0]?.[0];
}

/** The whole levels of an indentation, and the alignment that follows them. */
function levelsOf(indent: string, unit: string): { levels: number; rest: string } {
  let levels = 0;
  while (indent.startsWith(unit, levels * unit.length)) levels += 1;

  return { levels, rest: indent.slice(levels * unit.length) };
}

/** One line's indentation as the model typed it, and as the file has it. */
type Pair = readonly [typed: string, own: string];

/** A level is `typed` for the model and `own` in the file, which is `shift` levels deeper. */
interface Relation {
  readonly typed: string;
  readonly own: string;
  readonly shift: number;
}

function relationBy([typed, own]: Pair, pairs: readonly Pair[]): Relation | undefined {
  let shift: number | undefined;

  for (const pair of pairs) {
    const { levels, rest } = levelsOf(pair[1], own);
    const given = levelsOf(pair[0].slice(0, pair[0].length - rest.length), typed);

    shift ??= levels - given.levels;
    if (rest.includes(TAB) || !pair[0].endsWith(rest) || given.rest !== '') return undefined;
    if (levels - given.levels !== shift) return undefined;
  }

  return { typed, own, shift: shift ?? 0 };
}

/** The likeliest relation that holds for all the pairs. Lines of one depth fit many. */
function relationOf(
  pairs: readonly Pair[],
  oldLines: readonly string[],
  newLines: readonly string[],
  fileStep: string | undefined,
): Relation | undefined {
  const step = stepOf(oldLines, newLines);
  const hasTwos = [...oldLines, ...newLines].some((line) => indentOf(line).length % 4 === 2);
  const likely = step ? [step] : [hasTwos ? TWO : FOUR, TAB];
  const hasTabs = pairs.some(([, own]) => own.startsWith(TAB));
  const hasSpaces = pairs.some(([, own]) => own.startsWith(TWO));
  const nearby = hasSpaces && fileStep === TAB ? undefined : fileStep;

  const candidates: Pair[] = [
    ...likely.map((typed): Pair => [typed, hasTabs ? TAB : (nearby ?? typed)]),
    [' ', ' '],
    ...UNITS.flatMap((typed) => UNITS.map((own): Pair => [typed, own])),
  ];

  for (const units of candidates) {
    const relation = relationBy(units, pairs);
    if (relation) return relation;
  }

  return undefined;
}

export interface Texts {
  readonly oldText: string;
  readonly newText: string;
}

interface Reindented extends Texts {
  /** How many levels deeper the file is. */
  readonly shift: number;
  /** Every new line stands at a whole level, or in line with an old one. */
  readonly isEven: boolean;
}

/**
 * Both texts with the indentation of `found`, which `oldText` matches line for line. Undefined
 * unless the two differ uniformly. The lines before `from` are left as they are.
 */
export function reindent(
  found: string,
  { oldText, newText }: Texts,
  from: 0 | 1,
  fileStep: string | undefined,
): Reindented | undefined {
  const ownLines = found.split('\n');
  const [oldLines, newLines] = [oldText.split('\n'), newText.split('\n')];

  // Blanks after the last break are the indentation of the line that follows.
  const isIndented = (line: string, index: number, lines: readonly string[]): boolean =>
    index >= from && (hasText(line) || (line !== '' && index === lines.length - 1));

  const ownIndent = (index: number): string => indentOf(ownLines[index] ?? '');

  const pairs = oldLines.flatMap((line, index): Pair[] =>
    isIndented(line, index, oldLines) ? [[indentOf(line), ownIndent(index)]] : [],
  );

  const relation = relationOf(pairs, oldLines.slice(from), newLines.slice(from), fileStep);
  if (!relation) return undefined;

  const known = new Map(pairs);
  const { typed, own, shift } = relation;

  const depths = newLines
    .filter(isIndented)
    .map((line) => levelsOf(indentOf(line), typed).levels + shift);

  // Lines that would stand left of the margin stop there, and must not lose their nesting by it.
  if (depths.some((depth, index) => depth <= 0 && depth > (depths[index - 1] ?? depth)))
    return undefined;

  const translate = (indent: string): string => {
    const { levels, rest } = levelsOf(indent, typed);

    return known.get(indent) ?? own.repeat(Math.max(0, levels + shift)) + rest;
  };

  const rewrite = (lines: string[], indentFor: (line: string, index: number) => string): string =>
    lines
      .map((line, index) => {
        if (!isIndented(line, index, lines)) return index < from ? line : '';

        return indentFor(line, index) + line.slice(indentOf(line).length);
      })
      .join('\n');

  return {
    oldText: rewrite(oldLines, (_line, index) => ownIndent(index)),
    newText: rewrite(newLines, (line) => translate(indentOf(line))),
    shift,
    isEven: newLines
      .slice(from)
      .map(indentOf)
      .every((indent) => known.has(indent) || levelsOf(indent, typed).rest.length < 2),
  };
}
