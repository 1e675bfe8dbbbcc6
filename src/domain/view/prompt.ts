import type { EditorServices, OpenedSession, SessionHandle } from '../../ports/runtime.js';
import { reasonOf } from '../base/async.js';
import type { PromptPart } from '../base/events/messages.js';
import { Failure } from '../base/failure.js';
import type { Limits } from '../base/limits.js';
import { utf8Length } from '../base/text/size.js';
import { hasNotebookName } from '../workspace/file-type.js';
import type { Viewer } from '../workspace/view-page.js';

const UNITS = {
  promptImages: 'images',
  promptImageBytes: 'bytes of image data or PDFs',
  promptCharacters: 'characters of text',
  promptTextBytes: 'bytes of text',
};

type PromptLimit = keyof typeof UNITS;

/** Adds up one prompt, and refuses it as soon as it passes a limit. */
export class PromptBudget {
  private readonly used: Record<PromptLimit, number> = {
    promptImages: 0,
    promptImageBytes: 0,
    promptCharacters: 0,
    promptTextBytes: 0,
  };

  constructor(private readonly limits: Limits) {}

  /** Checks a prompt as it arrives. What its links hold can be added later. */
  static check(parts: readonly PromptPart[], limits: Limits): PromptBudget {
    const budget = new PromptBudget(limits);
    for (const part of parts) budget.add(part);

    if (parts.every((part) => part.type === 'text' && part.text.trim() === '')) {
      throw new Failure('invalid_input', 'The prompt is empty. Type a message or attach a file.');
    }

    return budget;
  }

  add(part: PromptPart): void {
    if (part.type === 'image') {
      this.spend('promptImages', 1);
      this.spend('promptImageBytes', part.data.length);
      return;
    }

    if (part.type === 'link') this.spend('promptImageBytes', part.pdf?.length ?? 0);
    if ('uri' in part) this.addText(part.uri);
    this.addText(part.type === 'link' ? part.name : part.text);
  }

  private addText(text: string): void {
    this.spend('promptCharacters', text.length);
    this.spend('promptTextBytes', utf8Length(text));
  }

  private spend(name: PromptLimit, amount: number): void {
    const limit = this.limits[name];

    this.used[name] += amount;
    if (this.used[name] <= limit) return;

    throw new Failure(
      'invalid_input',
      `The prompt holds more than ${limit} ${UNITS[name]} (the limit ${name}). Send less, or split it over several prompts.`,
      { data: { resource: name, limit } },
    );
  }
}

/** Where the links of a prompt are read. */
export type LinkSource = Viewer['workspace'] & Pick<Viewer, 'mend'>;

export type LinkSourceFor = (
  session: OpenedSession,
  services: EditorServices,
) => Promise<LinkSource>;

interface Staging {
  readonly handle: SessionHandle;
  readonly budget: PromptBudget;
  readonly linkSource: () => Promise<LinkSource>;
  readonly signal: AbortSignal;
}

export function isUnread(part: PromptPart): boolean {
  if (part.type === 'mention') return hasNotebookName(part.uri);

  return part.type === 'link' && part.note === undefined;
}

/** The parts to submit, in which each link names its uploaded artifact or says why it has none. */
export async function stageLinks(
  parts: readonly PromptPart[],
  staging: Staging,
): Promise<readonly PromptPart[]> {
  if (!parts.some(isUnread)) return parts;

  // Everything is read first, so that a link that is refused leaves nothing staged.
  return upload(await read(parts, staging), staging);
}

async function read(
  parts: readonly PromptPart[],
  { handle, budget, linkSource, signal }: Staging,
): Promise<readonly PromptPart[]> {
  const [{ readLink, readNotebook }, workspace] = await Promise.all([
    import('../workspace/read-link.js'),
    linkSource(),
  ]);
  const viewer = { workspace, limits: handle.opened.limits, signal, mend: workspace.mend };
  const result: PromptPart[] = [];

  for (const part of parts) {
    if (signal.aborted) throw reasonOf(signal);

    if (part.type === 'mention' && isUnread(part)) {
      result.push(await readNotebook(part, viewer));
    } else if (part.type === 'link' && isUnread(part)) {
      const link = await readLink(part, viewer);

      if (link.content) budget.add(link.content);
      result.push(link);
    } else {
      result.push(part);
    }
  }

  return result;
}

async function upload(
  parts: readonly PromptPart[],
  { handle, signal }: Staging,
): Promise<readonly PromptPart[]> {
  const result: PromptPart[] = [];

  for (const part of parts) {
    if (signal.aborted) throw reasonOf(signal);

    if (part.type === 'link' && part.content) {
      const { content, ...link } = part;

      result.push({ ...link, artifactId: await handle.upload(content, signal) });
    } else {
      result.push(part);
    }
  }

  return result;
}
