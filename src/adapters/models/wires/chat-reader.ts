import {
  countOf,
  isObject,
  type JsonObject,
  listOf,
  objectOf,
  parseShallowJson,
  stringOf,
} from '../../../domain/base/text/json.js';
import { abandoned, Refusal } from '../faults.js';
import type { Draft, ReplyBuilder } from '../reply-builder.js';
import { type Fields, type ReplyReader, splitUsage } from './wire.js';

/** The unit in which xAI states a cost. */
const TICKS_A_DOLLAR = 1e10;

interface Call {
  readonly draft: Draft;
  /** Tells when the arguments may be whole. Parsing them at each fragment would be quadratic. */
  outline: JsonOutline;
  /** Whether its name has come again since its latest arguments. */
  isNamedAgain: boolean;
}

interface Fragment {
  readonly id: string;
  readonly name: string;
  readonly text: string;
}

/** Follows the braces of a JSON object that arrives in pieces, looking at each character once. */
class JsonOutline {
  private depth = 0;
  private place: 'between' | 'string' | 'escape' | 'end' | 'past_end' = 'between';

  /** Whether the outermost brace is closed, and nothing has followed it. */
  get isClosed(): boolean {
    return this.place === 'end';
  }

  push(text: string): void {
    for (const character of text) this.step(character);
  }

  private step(character: string): void {
    switch (this.place) {
      case 'between':
        if (character === '"') this.place = 'string';
        else if (character === '{') this.depth += 1;
        else if (character === '}' && --this.depth <= 0) this.place = 'end';
        break;
      case 'string':
        if (character === '"') this.place = 'between';
        else if (character === '\\') this.place = 'escape';
        break;
      case 'escape':
        this.place = 'string';
        break;
      default:
        if (character.trim()) this.place = 'past_end';
    }
  }
}

/**
 * Sorts fragments into tool calls. Servers leave out the index or the id, give every call the same
 * one, send the name late or every time, and send arguments as an object or after a `{}`.
 */
class ChatCalls {
  private readonly byIndex = new Map<unknown, Call>();
  private readonly byIndexAndId = new Map<string, Call>();
  private latest: Call | undefined;

  constructor(private readonly reply: ReplyBuilder) {}

  read(raw: Fields): void {
    const { name, arguments: args } = objectOf(raw.function);
    const text = isObject(args) ? JSON.stringify(args) : stringOf(args);
    const fragment = { id: stringOf(raw.id), name: stringOf(name), text };
    const index = typeof raw.index === 'number' ? raw.index : undefined;
    const key = fragment.id && `${index ?? ''}:${fragment.id}`;

    const known =
      this.byIndexAndId.get(key) ?? (index === undefined ? this.latest : this.byIndex.get(index));
    if (known && repeats(known, fragment)) return;

    if (known && replacesPlaceholder(known, fragment)) {
      this.reply.settle(known.draft, '');
      known.outline = new JsonOutline();
    }

    const call = known && !startsAnother(known, fragment) ? known : this.open(fragment, known);
    this.extend(call, fragment);

    if (raw.extra_content) {
      call.draft.opaque = { extra_content: raw.extra_content };
      this.reply.countKept(raw.extra_content);
    }

    if (key) this.byIndexAndId.set(key, call);
    this.byIndex.set(index, call);
    this.latest = call;
  }

  private open({ id, name }: Fragment, previous: Call | undefined): Call {
    const draft = this.reply.openCall(id, name || (previous?.draft.name ?? ''));

    return { draft, outline: new JsonOutline(), isNamedAgain: false };
  }

  private extend(call: Call, { id, name, text }: Fragment): void {
    const { draft } = call;

    draft.id ||= id;
    if (name !== draft.name) this.reply.extendName(draft, name);
    this.reply.append(draft, text);
    call.outline.push(text);

    if (text.trim()) call.isNamedAgain = false;
    else if (name) call.isNamedAgain = true;
  }
}

/** Some servers send the whole call once more when it is finished. */
function repeats({ draft, outline }: Call, { id, text }: Fragment): boolean {
  return outline.isClosed && id !== '' && id === draft.id && text === draft.text;
}

/** A name that comes again without the call's id may be a second call, after one with no arguments. */
function replacesPlaceholder({ draft, isNamedAgain }: Call, { id, name, text }: Fragment): boolean {
  const hasSameId = id !== '' && id === draft.id && (name === '' || name === draft.name);
  const isSameCall = hasSameId || (name === '' && !isNamedAgain);

  return isSameCall && draft.text === '{}' && text.trimStart().startsWith('{');
}

function startsAnother(call: Call, { id, name, text }: Fragment): boolean {
  const { draft } = call;

  if (!draft.name) return false;
  if (name && id && draft.id && id !== draft.id) return true;
  if (name && name !== draft.name) return draft.text !== '';

  const opensArguments = (name !== '' || call.isNamedAgain) && text.trimStart().startsWith('{');

  return opensArguments && call.outline.isClosed && parseShallowJson(draft.text) !== undefined;
}

const WITHHELD = /RECITATION|LANGUAGE/;
const FILTERED = /content_filter|refusal|sensitive|safety|guardrail|prohibited|blocklist|spii/i;
const WINDOW_FULL = /model_length|context_window_exceeded/;

export class ChatReader implements ReplyReader {
  private readonly calls: ChatCalls;
  private readonly details: JsonObject[] = [];
  /** What must go back with the reasoning. The first thought carries it for all. */
  private readonly opaque: JsonObject = {};
  private firstThought: Draft | undefined;
  private hasRefused = false;

  constructor(private readonly reply: ReplyBuilder) {
    this.calls = new ChatCalls(reply);
  }

  read(event: Fields): void {
    const choice = objectOf(listOf(event.choices)[0]);
    const delta = objectOf(choice.delta ?? choice.message);
    const groq = objectOf(event.x_groq);
    // Moonshot puts it in the choice.
    const usage = [event.usage, choice.usage, groq.usage].find(isObject);

    if (choice.error) throw new Refusal(choice);
    if (event.service_tier) this.reply.serviceTier = stringOf(event.service_tier);
    if (usage) this.readUsage(usage);
    if (groq.error) throw abandoned(stringOf(groq.error));

    this.readReasoning(delta);
    this.readContent(delta.content);

    if (delta.refusal) {
      this.hasRefused = true;
      this.readContent(delta.refusal);
    }

    if (delta.tool_calls) {
      for (const fragment of listOf(delta.tool_calls)) this.calls.read(objectOf(fragment));
    }

    if (choice.finish_reason) {
      this.finish(stringOf(choice.finish_reason), stringOf(choice.native_finish_reason));
    }
  }

  done(): void {
    if (!this.reply.stop) this.finish('stop');
  }

  private readContent(content: unknown): void {
    if (typeof content === 'string') {
      if (content) this.reply.append(this.reply.continuing('text'), content);
      return;
    }

    // Mistral sends a list of parts, with its thinking among them.
    for (const part of listOf(content).map(objectOf)) {
      for (const inner of listOf(part.thinking)) this.think(stringOf(objectOf(inner).text));
      this.readContent(part.text);
    }
  }

  /** Servers name the same text in up to three ways, and some send them all. */
  private readReasoning(delta: Fields): void {
    const content = stringOf(delta.reasoning_content);
    const detailed = delta.reasoning_details ? this.readDetails(delta.reasoning_details) : '';

    this.think(content || stringOf(delta.reasoning) || detailed);
    if (content) this.keep('reasoning_content', true);
  }

  /** Puts the pieces of each detail together again, since a signature covers the whole. */
  private readDetails(details: unknown): string {
    let shown = '';

    for (const detail of listOf(details).filter(isObject)) {
      const field = detail.type === 'reasoning.summary' ? 'summary' : 'text';
      const text = stringOf(detail[field]);
      const last = this.details.at(-1);

      if (last && continues(last, detail)) {
        Object.assign(last, detail, { [field]: stringOf(last[field]) + text });
      } else {
        this.details.push(detail);
        this.reply.countKept(detail);
      }

      shown += text;
      this.keep('reasoning_details', this.details);
    }

    return shown;
  }

  private think(text: string): void {
    if (!text) return;

    const thought = this.reply.continuing('thought');
    this.firstThought ??= thought;
    this.reply.append(thought, text);
  }

  private keep(field: string, value: true | JsonObject[]): void {
    this.opaque[field] = value;
    this.firstThought ??= this.reply.continuing('thought');
    this.firstThought.opaque = this.opaque;
  }

  private readUsage(usage: Fields): void {
    const details = objectOf(usage.prompt_tokens_details);
    const completion = countOf(usage.completion_tokens);
    const reasoning = countOf(objectOf(usage.completion_tokens_details).reasoning_tokens);
    // xAI counts reasoning beside the completion, where others count it within.
    const isBeside = usage.total_tokens === countOf(usage.prompt_tokens) + completion + reasoning;

    this.reply.usage = splitUsage({
      prompt: usage.prompt_tokens,
      output: completion + (isBeside ? reasoning : 0),
      cacheRead: details.cached_tokens ?? usage.prompt_cache_hit_tokens ?? usage.cached_tokens,
      cacheWrite: details.cache_write_tokens,
      thought: reasoning,
    });

    // With a user's own key at OpenRouter, `cost` is only its fee.
    const upstream = usage.is_byok && objectOf(usage.cost_details).upstream_inference_cost;
    this.reply.costUsd =
      countOf(usage.cost) + countOf(upstream) || countOf(usage.cost_in_usd_ticks) / TICKS_A_DOLLAR;
  }

  /** A gateway gives the reason of the provider behind it as `native`, or after its own. */
  private finish(reason: string, native = ''): void {
    const { reply } = this;
    const reasons = `${reason} ${native}`;
    const withheld = WITHHELD.exec(reasons)?.[0];

    if (reply.stop === 'refusal') return;
    if (withheld) throw abandoned(withheld);
    if (reason === 'tool_calls') reply.promisesCall = true;

    if (FILTERED.test(reasons)) {
      reply.refuse(native || reason);
    } else if (/error|insufficient_system_resource|abort/.test(reason)) {
      throw abandoned(native || reason);
    } else if (this.hasRefused) {
      reply.refuse();
    } else if (WINDOW_FULL.test(reasons)) {
      reply.isWindowFull = true;
      reply.stop = 'length';
    } else {
      reply.stop = /length|max_tokens/.test(reason) ? 'length' : (reply.stop ?? 'end');
    }
  }
}

function continues(last: JsonObject, next: JsonObject): boolean {
  const isText = next.type === 'reasoning.text' || next.type === 'reasoning.summary';
  const isSameItem = last.index === next.index && (!next.id || !last.id || next.id === last.id);

  return isText && last.type === next.type && isSameItem && !last.signature;
}
