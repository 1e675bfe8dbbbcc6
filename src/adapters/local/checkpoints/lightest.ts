/** What even an empty file counts as, so that a bound on bytes also bounds the number of files. */
const LEAST_BYTES = 8192;

/** Of a folder that does not fit, this share of the room may still go to its lightest parts. */
const PART_SHARE = 1 / 16;

interface Weighed {
  /** A path with slashes. */
  readonly name: string;
  readonly bytes: number;
}

function weightOf(files: readonly Weighed[]): number {
  return files.reduce((sum, { bytes }) => sum + Math.max(bytes, LEAST_BYTES), 0);
}

/** The files that fit the room, by whole folders and the lightest first: sources, and not data. */
export function lightest<File extends Weighed>(
  files: readonly File[],
  room: number,
  depth = 0,
): readonly File[] {
  if (weightOf(files) <= room) return files;
  if (files.length === 1 || room < LEAST_BYTES) return [];

  const byName = new Map<string | undefined, File[]>();

  for (const file of files) {
    const name = file.name.split('/')[depth];

    if (!byName.get(name)?.push(file)) byName.set(name, [file]);
  }

  const groups = [...byName.values()].map((group) => ({ group, weight: weightOf(group) }));
  let left = room;

  return groups
    .sort((a, b) => a.weight - b.weight)
    .flatMap(({ group, weight }) => {
      const part = depth === 0 && groups.length > 1 ? Math.min(left, room * PART_SHARE) : left;
      const taken = weight <= left ? group : lightest(group, part, depth + 1);

      left -= weightOf(taken);

      return taken;
    });
}
