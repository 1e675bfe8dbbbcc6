import type { SessionHandle } from '../../ports/runtime.js';
import { reasonOf } from '../base/async.js';
import type { PromptPart } from '../base/events/messages.js';
import type { Workspace } from '../workspace/workspace.js';
import type { PromptBudget } from './prompt-budget.js';

/** Where the links of a prompt are read. */
export type LinkSource = Pick<Workspace, 'cwd' | 'files' | 'disk'>;

export interface Staging {
  readonly handle: SessionHandle;
  readonly budget: PromptBudget;
  readonly linkSource: () => Promise<LinkSource>;
  readonly signal: AbortSignal;
}

type Link = Extract<PromptPart, { type: 'link' }>;

export function isUnread(part: PromptPart): part is Link {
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
  const [{ readLink }, source] = await Promise.all([
    import('../workspace/read-link.js'),
    linkSource(),
  ]);
  const result: PromptPart[] = [];

  for (const part of parts) {
    if (signal.aborted) throw reasonOf(signal);

    if (isUnread(part)) {
      const link = { ...part, ...(await readLink(part, source, handle.opened.limits, signal)) };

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
