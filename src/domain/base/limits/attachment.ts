import { MIB } from './units.js';

export const ATTACHMENT_LIMITS = {
  /** One line of JSON-RPC from the editor. */
  messageBytes: 32 * MIB,
  /** Images in one prompt. */
  promptImages: 20,
  /** Base64 of all images in one prompt. */
  promptImageBytes: 20 * MIB,
  /** Characters of text in one prompt. */
  promptCharacters: 4 * MIB,
  /** Text in one prompt, as UTF-8. */
  promptTextBytes: 8 * MIB,
  /** How long a cancelled prompt waits for its session before it is answered anyway. */
  cancelAnswerSeconds: 2,
};
