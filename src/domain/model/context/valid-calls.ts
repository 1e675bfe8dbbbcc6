import type { ToolCallBlock } from '../../base/events/messages.js';
import { isObject, wellFormedJson } from '../../base/text/json.js';

const VALID_ID = /^[\w-]{1,40}$/;
const SURROGATE_ESCAPE = /\\ud[89a-f]/i;

/** The text of a JSON object: the arguments as written if they are one, else an empty one. */
export function validArguments(text: string): string {
  try {
    const value: unknown = JSON.parse(text);
    if (!isObject(value)) return '{}';
    if (!SURROGATE_ESCAPE.test(text) && text.isWellFormed()) return text;

    return wellFormedJson(value);
  } catch {
    return '{}';
  }
}

/** A model may call a tool by a name that its own provider would refuse to read back. */
export function validName(name: string): string {
  return name.slice(0, 64).replace(/[^\w-]/g, '_') || 'unnamed';
}

/** Gives the calls of one request their ids. An id depends only on the calls before it. */
export class CallIds {
  private readonly used = new Set<string>();

  /** The provider's own id where it fits, since some accept no other form. */
  next({ providerId = '', callId }: ToolCallBlock): string {
    let id = [providerId, callId].find((candidate) => this.fits(candidate)) ?? '';

    for (let number = this.used.size; !this.fits(id); number += 1) id = `call_${number}`;
    this.used.add(id);

    return id;
  }

  private fits(id: string): boolean {
    return VALID_ID.test(id) && !this.used.has(id);
  }
}
