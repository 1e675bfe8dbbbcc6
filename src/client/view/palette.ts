import { styleText } from 'node:util';
import type { Environment } from '../../ports/configuration.js';

export type Style =
  'bold' | 'dim' | 'italic' | 'underline' | 'strikethrough' | 'red' | 'green' | 'yellow' | 'cyan';

export type Paint = (style: Style, text: string) => string;

export const noColour: Paint = (_style, text) => text;

export const inColour: Paint = (style, text) =>
  text === '' ? '' : styleText(style, text, { validateStream: false });

export function paintFor(stream: { isTTY?: boolean }, environment: Environment): Paint {
  const { NO_COLOR, FORCE_COLOR, TERM } = environment;

  if (NO_COLOR || FORCE_COLOR === '0') return noColour;

  return FORCE_COLOR || (stream.isTTY && TERM !== 'dumb') ? inColour : noColour;
}
