import { abortable, reasonOf } from '../../domain/base/async.js';
import type { Json, TokenUsage } from '../../domain/base/events/values.js';
import { Failure } from '../../domain/base/failure.js';
import type {
  ModelBlock,
  ModelEvent,
  ModelInfo,
  ModelPort,
  ModelReply,
  ModelRequest,
} from '../../ports/model.js';

export interface ScriptedCall {
  readonly name: string;
  /** A string is sent as it stands, so it may be broken JSON. */
  readonly args: unknown;
  readonly id?: string;
}

export type ScriptedStep =
  | { readonly text: string; readonly opaque?: Json }
  | { readonly thought: string; readonly opaque?: Json }
  | { readonly tool: ScriptedCall; readonly opaque?: Json }
  | { readonly usage: TokenUsage }
  | { readonly stop: ModelReply['stop'] }
  | { readonly fail: Error }
  /** Goes on when the promise resolves. */
  | { readonly wait: Promise<unknown> }
  /** Waits until the request is aborted. */
  | { readonly hang: true };

/** A string is a reply of that text, and an error is thrown before any output. */
export type ScriptedReply = string | Error | Iterable<ScriptedStep> | AsyncIterable<ScriptedStep>;

/** One reply a request in order, or a function of the request and its number from 0. */
export type Script =
  | readonly ScriptedReply[]
  | ((request: ModelRequest, index: number) => ScriptedReply | Promise<ScriptedReply>);

export const SCRIPTED_MODEL: ModelInfo = {
  id: 'scripted/model',
  name: 'Scripted model',
  contextWindow: 128_000,
  images: true,
  reasoningEfforts: [],
  serviceTiers: [],
  verbosities: [],
};

/** A model that says what it is told to, and remembers what it was asked. */
export class ScriptedModel implements ModelPort {
  readonly requests: ModelRequest[] = [];

  /** The models on offer. Any other id of one of their providers is like the first of it. */
  models: readonly ModelInfo[];

  private replies: Script;
  private answered = 0;
  private calls = 0;

  constructor(script: Script = [], models: Partial<ModelInfo> | Partial<ModelInfo>[] = {}) {
    this.replies = script;
    this.models = [models].flat().map((model) => ({ ...SCRIPTED_MODEL, ...model }));
  }

  get script(): Script {
    return this.replies;
  }

  /** A new script starts from its first reply. */
  set script(script: Script) {
    this.replies = script;
    this.answered = 0;
  }

  choices(): readonly ModelInfo[] {
    return this.models;
  }

  describe(model: string): ModelInfo {
    const exact = this.models.find(({ id }) => id === model);
    if (exact) return exact;

    const sibling = this.models.find(({ id }) => id.split('/')[0] === model.split('/')[0]);
    if (sibling) return { ...sibling, id: model, name: model };

    throw new Failure('configuration', `No provider offers ${model}. Choose another model.`);
  }

  inspect(model: string): Promise<ModelInfo> {
    return new Promise((resolve) => resolve(this.describe(model)));
  }

  async *stream(request: ModelRequest, signal: AbortSignal): AsyncIterable<ModelEvent> {
    if (signal.aborted) throw reasonOf(signal);
    this.requests.push(request);

    const steps = stepsOf(await abortable(Promise.resolve(this.nextReply(request)), signal));
    const blocks: ModelBlock[] = [];
    let ending: Omit<ModelReply, 'blocks'> = { stop: 'end' };

    for (;;) {
      const next = await abortable(steps.next(), signal);
      if (next.done) break;

      const step = next.value;

      if ('fail' in step) throw step.fail;
      else if ('hang' in step) await abortable(new Promise(() => undefined), signal);
      else if ('wait' in step) await abortable(step.wait, signal);
      else if ('usage' in step || 'stop' in step) ending = { ...ending, ...step };
      else if ('tool' in step) yield this.addCall(blocks, step.tool, step.opaque);
      else if ('text' in step) yield* addText(blocks, 'text', step.text, step.opaque);
      else yield* addText(blocks, 'thought', step.thought, step.opaque);
    }

    yield { type: 'done', reply: { blocks, ...ending } };
  }

  private nextReply(request: ModelRequest): ScriptedReply | Promise<ScriptedReply> {
    const index = this.answered++;
    if (typeof this.replies === 'function') return this.replies(request, index);

    return (
      this.replies[index] ??
      new Failure('model_rejected', `The script has no reply for request ${index + 1}. Add one.`)
    );
  }

  private addCall(blocks: ModelBlock[], call: ScriptedCall, opaque?: Json): ModelEvent {
    const { name, args, id = `call_${++this.calls}` } = call;
    const text = typeof args === 'string' ? args : JSON.stringify(args);
    const index = blocks.filter(({ type }) => type === 'tool_call').length;

    blocks.push({ type: 'tool_call', id, name, arguments: text, ...withOpaque(opaque) });

    return { type: 'call', index, name, text };
  }
}

async function* stepsOf(reply: ScriptedReply): AsyncGenerator<ScriptedStep, void> {
  if (reply instanceof Error) throw reply;

  yield* typeof reply === 'string' ? [{ text: reply }] : reply;
}

function* addText(
  blocks: ModelBlock[],
  type: 'text' | 'thought',
  text: string,
  opaque?: Json,
): Iterable<ModelEvent> {
  const last = blocks.at(-1);
  const continues = last?.type === type && last.opaque === undefined;

  if (continues) blocks.pop();
  blocks.push({ type, text: continues ? last.text + text : text, ...withOpaque(opaque) });

  if (text) yield { type, text };
}

function withOpaque(opaque?: Json): { opaque?: Json } {
  return opaque === undefined ? {} : { opaque };
}
