// Tolerant readers for others' JSON. They run for every delta of a reply, where a schema would cost
// more than the rest of the work, and servers differ too much for a missing field to be an error.
import type { Json } from '../events/values.js';

export type JsonObject = Record<string, Json>;

const EMPTY: Readonly<JsonObject> = {};
const DEEPEST = 256;
export const TOO_DEEP = '(nested too deeply)';

/** `JSON.stringify` escapes a surrogate only when it is alone. */
const BACKSLASH_OR_SURROGATE = /\\\\|\\ud[89a-f][0-9a-f]{2}/g;

/** Everything here comes from `JSON.parse`, so the members need no check. */
export function isObject(value: unknown): value is JsonObject {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

export function objectOf(value: unknown): Readonly<JsonObject> {
  return isObject(value) ? value : EMPTY;
}

export function listOf(value: unknown): readonly unknown[] {
  return Array.isArray(value) ? value : [];
}

export function stringOf(value: unknown): string {
  return typeof value === 'string' ? value : '';
}

export function countOf(value: unknown): number {
  return typeof value === 'number' && value > 0 && Number.isFinite(value) ? value : 0;
}

function isDeeperThan(levels: number, value: unknown): boolean {
  if (typeof value !== 'object' || value === null) return false;

  return levels === 0 || Object.values(value).some((item) => isDeeperThan(levels - 1, item));
}

/** `JSON.parse` takes any depth, but `JSON.stringify` and every walk run out of stack. */
export function isTooDeep(value: unknown): boolean {
  return isDeeperThan(DEEPEST, value);
}

/** Another program's value as JSON, for a person to read. */
export function jsonToShow(value: unknown, indent?: number): string {
  return isTooDeep(value) ? TOO_DEEP : JSON.stringify(value, null, indent);
}

/** Puts a note in the place of whatever lies too deep. */
export function pruneDepth(holder: object, levels = DEEPEST): void {
  for (const [key, item] of Object.entries<unknown>({ ...holder })) {
    if (typeof item !== 'object' || item === null) continue;

    if (levels > 1) pruneDepth(item, levels - 1);
    else Reflect.set(holder, key, TOO_DEEP);
  }
}

export const parseOrThrow: (text: string) => Json = JSON.parse;

/** `undefined` if the text is not JSON. */
export function parseJson(text: string): Json | undefined {
  try {
    return parseOrThrow(text);
  } catch {
    return undefined;
  }
}

/** Also `undefined` if the value is nested too deeply to be written out again. */
export function parseShallowJson(text: string): Json | undefined {
  const value = parseJson(text);

  // Each level takes two characters, so the usual small delta needs no look.
  return text.length > 2 * DEEPEST && isTooDeep(value) ? undefined : value;
}

/** JSON that is the same in whatever order the keys were written. A store may change that order. */
export function sortedJson(value: unknown): string {
  return JSON.stringify(value, (_key, item: unknown) =>
    isObject(item)
      ? Object.fromEntries(Object.entries(item).sort(([a], [b]) => (a < b ? -1 : 1)))
      : item,
  );
}

export function isSameJson(a: unknown, b: unknown): boolean {
  return sortedJson(a) === sortedJson(b);
}

/** JSON in which each lone surrogate is U+FFFD, since strict parsers refuse the escape. */
export function wellFormedJson(value: object): string {
  const json = JSON.stringify(value);
  if (!json.includes('\\ud')) return json;

  return json.replace(BACKSLASH_OR_SURROGATE, (match) => (match === '\\\\' ? match : '\ufffd'));
}
