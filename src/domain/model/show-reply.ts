import type { ModelBlock, ModelReply, ModelRequest } from '../../ports/model.js';
import { withChildAbort } from '../base/async.js';
import type { AssistantBlock } from '../base/events/messages.js';
import type { SessionEvent } from '../base/events/session-event.js';
import { Failure } from '../base/failure.js';
import type { Tool } from '../tools/tool.js';
import { CallPreviews } from './call-previews.js';
import { LiveMessage } from './live-message.js';
import type { ModelDependencies, ModelWork } from './model-work.js';
import { readReply, type ModelDelta } from './read-reply.js';

export interface StreamWork extends ModelWork {
  readonly tools: readonly Tool[];
  /** Called at the first text, thought or call. */
  readonly onOutput: () => void;
}

export interface StreamedReply {
  readonly reply: ModelReply;
  readonly blocks: readonly AssistantBlock[];
  /** What is still to be stored of it. */
  readonly events: readonly SessionEvent[];
}

function storedBlocks(reply: ModelReply, previews: CallPreviews): AssistantBlock[] {
  let calls = 0;

  return reply.blocks.flatMap((block: ModelBlock): AssistantBlock[] => {
    if (block.type !== 'tool_call') return [{ ...block, text: block.text.toWellFormed() }];
    if (reply.stop === 'refusal') return [];

    const { id, ...call } = block;

    return [{ ...call, callId: previews.claim(calls++), ...(id && { providerId: id }) }];
  });
}

/** A secret may have spanned blocks, and masking it voids their signatures anyway. */
function asShown(blocks: AssistantBlock[], message: LiveMessage): AssistantBlock[] {
  if (!message.wasMasked) return blocks;

  return [...message.blocks, ...blocks.filter((block) => block.type === 'tool_call')];
}

/** Makes one request and shows its reply. If that breaks off, what was shown is stored first. */
export function showReply(
  { clock, ids, limits, redactor }: ModelDependencies,
  work: StreamWork,
  request: ModelRequest,
): Promise<StreamedReply> {
  return withChildAbort(work.signal, async (attempt) => {
    const { model, recorder, tools } = work;
    const { signal } = attempt;
    const messageId = ids.next('msg');
    const envelope = { type: 'assistant_message', messageId, model: request.model } as const;
    const previews = new CallPreviews(ids, tools, recorder, redactor);
    const message = new LiveMessage({
      messageId,
      clock,
      recorder,
      redactor,
      storeAfterMs: limits.streamStoreSeconds * 1000,
      onStoreFailure: (error) => attempt.abort(Failure.from(error)),
    });
    let hasOutput = false;

    function noteOutput(): void {
      if (!hasOutput) work.onOutput();
      hasOutput = true;
    }

    function onDelta(delta: ModelDelta): Promise<void> {
      if (delta.type === 'call' || delta.text !== '') noteOutput();

      if (delta.type === 'call') {
        message.release();
        previews.append(delta.index, delta.name, delta.text);
      } else {
        message.append(delta.type, delta.text);
      }

      return recorder.room(signal);
    }

    try {
      const reply = await readReply({ model, request, limits, redactor, signal, onDelta }).finally(
        () => message.close(),
      );
      const blocks = redactor.data(asShown(storedBlocks(reply, previews), message));
      if (blocks.some((block) => block.type === 'tool_call' || block.text !== '')) noteOutput();

      return { reply, blocks, events: [{ ...envelope, blocks }, ...previews.lost()] };
    } catch (error) {
      const { blocks } = message;
      const events = previews.lost();

      if (blocks.length > 0) events.unshift({ ...envelope, blocks, interrupted: true });
      if (events.length > 0) await recorder.record(events);

      throw error;
    }
  });
}
