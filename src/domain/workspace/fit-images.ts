// Images are scaled before they are stored, to what every provider takes, so that neither a
// request nor a change of model has to do it again.
import type { FittedImage } from '../../ports/decoder.js';
import type { Image } from '../../ports/local-disk.js';
import { reasonOf } from '../base/async.js';
import type { ContentPart } from '../base/events/messages.js';
import { messageOf } from '../base/failure.js';
import type { Limits } from '../base/limits.js';
import type { Workspace } from './workspace.js';

export interface Fitting {
  readonly workspace: Pick<Workspace, 'decoder'>;
  readonly limits: Limits;
  readonly signal: AbortSignal;
  /** What the model takes, as base64, if that is known. */
  readonly maxImageBytes?: number;
}

/** Some editors and MCP servers send a whole `data:` URL in place of its base64. */
const DATA_URL_START = /^data:[^,]{0,200};base64,/i;

export function fitImage(
  { mimeType, data }: Image,
  { workspace, limits, signal, maxImageBytes = Infinity }: Fitting,
): Promise<FittedImage> {
  const bytes = Math.min(Math.ceil(limits.imageFileBytes / 3) * 4, maxImageBytes);
  const image = { mimeType, data: data.replace(DATA_URL_START, '') };

  return workspace.decoder.fitImage(image, { side: limits.imageSide, bytes }, signal);
}

/** The same for an image among other content, which goes on with a note in its place. */
export async function fitOrNote(
  image: Image,
  fitting: Fitting,
): Promise<FittedImage | { readonly note: string }> {
  try {
    return await fitImage(image, fitting);
  } catch (error) {
    if (fitting.signal.aborted) throw reasonOf(fitting.signal);

    return { note: `An image was left out: ${messageOf(error)}.` };
  }
}

/** A model that points at something in an image needs to know its true size. */
export function scaleNote({ scaled }: FittedImage): string | undefined {
  return scaled && `[Scaled down from ${scaled.from} to ${scaled.to}.]`;
}

/** A tool's content with each image scaled down. */
export async function fitContent(
  content: readonly ContentPart[],
  fitting: Fitting,
): Promise<ContentPart[]> {
  const parts: ContentPart[] = [];

  for (const part of content) {
    if (part.type === 'text') {
      parts.push(part);
      continue;
    }

    const fitted = await fitOrNote(part, fitting);
    const note = 'note' in fitted ? `[${fitted.note}]` : scaleNote(fitted);

    if (note) parts.push({ type: 'text', text: note });
    if ('image' in fitted) parts.push({ type: 'image', ...fitted.image });
  }

  return parts;
}
