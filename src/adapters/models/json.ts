// Tolerant readers for providers' JSON. They run for every delta, where a schema would cost more
// than the rest of the work, and servers differ too much for a missing field to be an error.
import type { Json } from '../../domain/events/values.js';

export type JsonObject = Record<string, Json>;

const EMPTY: Readonly<JsonObject> = {};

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

/** `undefined` if the text is not JSON. */
export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
