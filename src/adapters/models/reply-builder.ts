import type { Json, TokenUsage } from '../../domain/base/events/values.js';
import { addUsage } from '../../domain/model/usage.js';
import type { ModelBlock, ModelEvent, ModelReply } from '../../ports/model.js';

/** A block that is still arriving. Only the builder changes `text` and `name`. */
export interface Draft {
  readonly type: 'text' | 'thought' | 'call';
  /** A call's number among the calls. */
  readonly index: number;
  id: string;
  name: string;
  text: string;
  opaque?: Json;
}

/** Puts a reply together from any wire's deltas, and merges those that have not been taken. */
export class ReplyBuilder {
  /** Set once the provider has said that the reply is whole. */
  stop: ModelReply['stop'] | undefined;
  isWindowFull = false;
  /** Whether the provider has said that the reply stopped for a tool call. */
  promisesCall = false;
  /** What the provider wants back to go on with a reply that it has paused. */
  continuation: string | undefined;
  /** Of the latest request. */
  usage: TokenUsage | undefined;
  costUsd: number | undefined;
  serviceTier = '';
  /** Whether the provider has said that nothing follows. */
  isClosed = false;
  /** Grows with everything that the reply holds. */
  size = 0;

  private readonly drafts: Draft[] = [];
  private calls = 0;
  private reason = '';
  /** Of the requests before the latest. */
  private readonly earlierUsage: TokenUsage[] = [];
  private pending: { readonly draft: Draft; text: string }[] = [];

  get hasOutput(): boolean {
    return this.size > 0;
  }

  open(type: Draft['type']): Draft {
    const draft = { type, index: type === 'call' ? this.calls++ : -1, id: '', name: '', text: '' };

    // Empty blocks count too, or a server could open them for ever.
    if (this.drafts.push(draft) > 1) this.size += 16;

    return draft;
  }

  /** The last block if it is of this type, or else a new one. */
  continuing(type: 'text' | 'thought'): Draft {
    const last = this.drafts.at(-1);

    return last?.type === type ? last : this.open(type);
  }

  openCall(id: string, name: string): Draft {
    const call = this.open('call');
    call.id = id;
    this.extendName(call, name);

    return call;
  }

  /** A call is announced only when it has a name, with the arguments that came before. */
  extendName(call: Draft, name: string): void {
    if (!name) return;
    if (!call.name) this.pending.push({ draft: call, text: call.text });

    call.name += name;
    this.size += name.length;
  }

  append(draft: Draft, text: string): void {
    if (!text) return;

    draft.text += text;
    this.size += text.length;
    if (draft.type === 'call' && !draft.name) return;

    const last = this.pending.at(-1);

    if (last?.draft === draft) last.text += text;
    else this.pending.push({ draft, text });
  }

  /** Takes the provider's last word on a block. Only what extends the block is streamed. */
  settle(draft: Draft, whole: string): void {
    if (whole.startsWith(draft.text)) {
      this.append(draft, whole.slice(draft.text.length));
    } else {
      draft.text = whole;
      this.size += whole.length;
    }
  }

  /** For what is kept with a block but is not its text, such as a signature. */
  countKept(value: unknown): void {
    this.size += JSON.stringify(value).length;
  }

  /** Ends the reply as refused, with whatever the provider says of why. */
  refuse(...words: string[]): void {
    this.stop = 'refusal';
    this.reason ||= words.filter(Boolean).join(': ');
  }

  /** Opens a paused reply again, for the request that continues it. */
  resume(): void {
    if (this.usage) this.earlierUsage.push(this.usage);

    this.usage = undefined;
    this.stop = undefined;
    this.continuation = undefined;
    this.isClosed = false;
  }

  takeEvents(): ModelEvent[] {
    const { pending } = this;
    this.pending = [];

    return pending.map(({ draft: { type, index, name }, text }) =>
      type === 'call' ? { type, index, name, text } : { type, text },
    );
  }

  build(stop: ModelReply['stop']): ModelReply {
    const blocks = this.drafts
      .filter((draft) => draft.text || draft.name || draft.opaque !== undefined)
      .map((draft) => blockOf(draft, stop));

    const { costUsd, serviceTier, reason, isWindowFull } = this;
    const lacksCall = this.promisesCall && !blocks.some(({ type }) => type === 'tool_call');

    return {
      blocks,
      stop,
      ...this.counts(),
      ...(costUsd && { costUsd }),
      ...(serviceTier && { serviceTier }),
      ...(reason && { reason }),
      ...(isWindowFull && { isWindowFull }),
      ...(lacksCall && { lacksCall }),
    };
  }

  /** Each request is paid for, but the context holds the prompt only once. */
  counts(): Pick<ModelReply, 'usage' | 'contextTokens'> {
    const [first, ...later] = [...this.earlierUsage, ...(this.usage ? [this.usage] : [])];
    if (!first || later.length === 0) return first ? { usage: first } : {};

    const usage = later.reduce(addUsage, first);

    return {
      usage,
      contextTokens: first.input + first.cacheRead + first.cacheWrite + usage.output,
    };
  }
}

function blockOf({ type, id, name, text, opaque }: Draft, stop: ModelReply['stop']): ModelBlock {
  const rest = opaque === undefined ? {} : { opaque };
  if (type !== 'call') return { type, text, ...rest };

  // No arguments mean an empty object, unless the reply was cut off before them.
  const isEmpty = stop === 'end' && !text.trim();

  return { type: 'tool_call', id, name, arguments: isEmpty ? '{}' : text, ...rest };
}
