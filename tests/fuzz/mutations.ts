// Inputs that are nearly right reach further into a parser than noise does.
import fc from 'fast-check';
import type { Json } from '../support/editor.js';

/** What some parser or other treats specially. */
export const TOKENS = [
  ...' \t\n\r\0`~*_#|/\\\'"$%&;:,.=!?@<>()[]{}-+1aé😀\u00a0\u2028\ufeff\u202e\ud83d\x1b\x9b',
  ...['\r\n', '```', '---', '..', '**/', '$(', '${', '%2', '%00', '\x1b[', '\x1b]', '<!--'],
];

const NAMES = ['__proto__', 'constructor', 'toString', 'error', 'type', 'id', 'index', 'agentId'];
const NUMBERS = [0, -1, 0.5, 2 ** 31, 2 ** 32 - 2, Number.MAX_SAFE_INTEGER, -1e308, 1e308];

const token = fc.constantFrom(...TOKENS);
const place = fc.noBias(fc.nat());
const noise = fc.oneof(fc.string({ unit: token, maxLength: 40 }), fc.string({ unit: 'binary' }));

/** One of the samples with pieces cut, put in or repeated, or else noise. */
export function textsLike(samples: readonly string[]) {
  const sample = fc.constantFrom(...samples);
  const edit = fc.tuple(place, fc.nat(6), fc.oneof(token, token, sample, fc.nat(4)));

  const mutated = fc.tuple(sample, fc.array(edit, { maxLength: 5 })).map(([start, edits]) =>
    edits.reduce((text, [where, length, change]) => {
      const at = where % (text.length + 1);
      const [piece, rest] = [text.slice(at, at + length), text.slice(at + length)];
      const put = typeof change === 'number' ? piece.repeat(change) : change + piece;

      return text.slice(0, at) + put + rest;
    }, start),
  );

  return fc.oneof({ arbitrary: mutated, weight: 5 }, { arbitrary: noise, weight: 1 });
}

/** The recipe for a sample in which one piece goes on and on. It is short enough to report. */
export function floodsOf(samples: readonly string[]) {
  return fc
    .tuple(fc.constantFrom(...samples), place, fc.oneof(token, fc.integer({ min: 1, max: 16 })))
    .chain(([sample, where, piece]) => {
      const at = where % (sample.length + 1);
      const own = typeof piece === 'number' && (sample.slice(at, at + piece) || sample || ' ');

      return fc.record({
        before: fc.constant(sample.slice(0, at)),
        repeated: fc.constant(own || String(piece)),
        after: fc.oneof(fc.constant(sample.slice(at)), token),
      });
    });
}

function membersOf(holder: Json): [Json, string][] {
  if (typeof holder !== 'object' || holder === null) return [];

  return Object.keys(holder).flatMap((key) => [[holder, key], ...membersOf(holder[key])]);
}

const change = fc.record({
  kind: fc.constantFrom('drop', 'replace', 'alike', 'alike', 'borrow', 'borrow', 'add'),
  at: place,
  from: place,
  value: fc.jsonValue({ maxDepth: 1 }),
  name: fc.constantFrom(...NAMES),
  text: fc.oneof(fc.constantFrom('', ' ', ...NAMES), noise),
  number: fc.constantFrom(...NUMBERS),
});

export const changes = fc.array(change, { maxLength: 4 });
export type Changes = typeof changes extends fc.Arbitrary<infer Value> ? Value : never;

/** A copy with some members changed. Most changes keep the type, so that validation lets them by. */
export function changed(original: Json, wanted: Changes): Json {
  const copy = structuredClone(original);

  for (const { kind, at, from, value, name, text, number } of wanted) {
    const members = membersOf(copy);
    if (members.length === 0) break;

    const [holder, key] = members[at % members.length];
    const namesakes = members.filter(([, other]) => other === key);
    const isList = Array.isArray(holder);
    const alike: Json = { string: text, number, boolean: !holder[key], object: [] };

    if (kind === 'replace') holder[key] = structuredClone(value);
    if (kind === 'alike') holder[key] = alike[typeof holder[key]];
    if (kind === 'borrow')
      holder[key] = structuredClone(namesakes[from % namesakes.length][0][key]);
    if (kind === 'drop' && isList) holder.splice(Number(key), 1);
    if (kind === 'drop' && !isList) Reflect.deleteProperty(holder, key);
    if (kind === 'add' && isList) holder.push(structuredClone(holder[Number(key)]));
    if (kind === 'add' && !isList) {
      const property = { value: text, enumerable: true, writable: true, configurable: true };

      Object.defineProperty(holder, name, property);
    }
  }

  return copy;
}

/** Mostly nothing, or else the place of a member to bury, and under how many levels. */
const burials = fc.option(fc.tuple(place, fc.constantFrom(200, 3000, 30_000)), {
  freq: 2,
  nil: undefined,
});

export const garblings = fc.record({ changes, burial: burials });
export type Garbling = typeof garblings extends fc.Arbitrary<infer Value> ? Value : never;

/** The JSON of a changed copy. `JSON.parse` takes any depth, but code that recurses does not. */
export function garbled(original: Json, { changes, burial }: Garbling) {
  const copy = changed(original, changes);
  const members = membersOf(copy);
  if (!burial || members.length === 0) return JSON.stringify(copy);

  const [at, depth] = burial;
  const [holder, key] = members[at % members.length];
  const buried = '['.repeat(depth) + JSON.stringify(holder[key] ?? null) + ']'.repeat(depth);

  holder[key] = '<buried>';

  return JSON.stringify(copy).replace('"<buried>"', () => buried);
}

export const shuffles = fc.array(
  fc.tuple(fc.constantFrom('lose', 'repeat', 'move'), place, place),
  {
    maxLength: 5,
  },
);

/** A copy with some items lost, repeated or moved. */
export function shuffled<Item>(items: readonly Item[], wanted: [string, number, number][]) {
  const copy = [...items];

  for (const [kind, from, to] of wanted) {
    if (copy.length === 0) break;

    const at = from % copy.length;
    const [item] = kind === 'repeat' ? [copy[at]] : copy.splice(at, 1);

    if (kind !== 'lose') copy.splice(to % (copy.length + 1), 0, item);
  }

  return copy;
}

/** Mostly nothing, or else the place and the value of a byte to overwrite. */
export const flips = fc.option(fc.tuple(place, fc.nat(255)), { freq: 2, nil: undefined });

export function flipped(text: string | Buffer, flip?: [number, number]) {
  const bytes = Buffer.from(text);
  if (flip && bytes.length > 0) bytes[flip[0] % bytes.length] = flip[1];

  return bytes;
}

export const chunkSizes = fc.oneof(fc.integer({ min: 1, max: 200 }), fc.constant(65_536));

export function* chunksOf(bytes: Buffer, size: number) {
  for (let at = 0; at < bytes.length; at += size) yield bytes.subarray(at, at + size);
}
