import { reveal } from '../client/view/sanitizer.js';

/** JSON that a terminal can show: the control characters that JSON allows are escaped too. */
export function jsonText(value: unknown): string {
  return reveal(JSON.stringify(value, undefined, 2));
}
