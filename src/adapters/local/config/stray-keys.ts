import type { Node } from 'jsonc-parser';
import * as z from 'zod';
import { type KeyPath, propertiesOf } from './json-document.js';

export type StrayKey =
  | { readonly kind: 'unknown'; readonly path: KeyPath; readonly known: readonly string[] }
  | { readonly kind: 'repeated'; readonly path: KeyPath };

/** The keys that validation passes over in silence: unknown ones, and those given twice. */
export function* strayKeys(
  schema: unknown,
  node: Node | undefined,
  parents: KeyPath = [],
): Generator<StrayKey> {
  const inner: unknown = schema instanceof z.ZodOptional ? schema.unwrap() : schema;
  const fields = new Map<string, unknown>(
    inner instanceof z.ZodObject ? Object.entries(inner.shape) : [],
  );
  const seen = new Set<string>();

  for (const [name, value] of propertiesOf(node)) {
    const path = [...parents, name];
    const field = inner instanceof z.ZodRecord ? inner.valueType : fields.get(name);

    if (seen.has(name)) yield { kind: 'repeated', path };
    seen.add(name);

    if (field === undefined) yield { kind: 'unknown', path, known: [...fields.keys()] };
    else yield* strayKeys(field, value, path);
  }
}
