import {
  isObject,
  type JsonObject,
  objectOf,
  parseShallowJson,
  stringOf,
} from '../../../domain/base/text/json.js';
import type { Draft, ReplyBuilder } from '../reply-builder.js';

interface Call {
  readonly draft: Draft;
  /** Tells when the arguments may be whole. Parsing them at each fragment would be quadratic. */
  readonly outline: JsonOutline;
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
 * one, send the name late or every time, and send arguments as an object.
 */
export class ChatCalls {
  private readonly byIndex = new Map<unknown, Call>();
  private readonly byIndexAndId = new Map<string, Call>();
  private latest: Call | undefined;

  constructor(private readonly reply: ReplyBuilder) {}

  read(raw: Readonly<JsonObject>): void {
    const { name, arguments: args } = objectOf(raw.function);
    const text = isObject(args) ? JSON.stringify(args) : stringOf(args);
    const fragment = { id: stringOf(raw.id), name: stringOf(name), text };
    const index = typeof raw.index === 'number' ? raw.index : undefined;
    const key = fragment.id && `${index ?? ''}:${fragment.id}`;

    const known =
      this.byIndexAndId.get(key) ?? (index === undefined ? this.latest : this.byIndex.get(index));
    if (known && repeats(known, fragment)) return;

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

function startsAnother(call: Call, { id, name, text }: Fragment): boolean {
  const { draft } = call;

  if (!draft.name) return false;
  if (name && id && draft.id && id !== draft.id) return true;
  if (name && name !== draft.name) return draft.text !== '';

  const opensArguments = (name !== '' || call.isNamedAgain) && text.trimStart().startsWith('{');

  return opensArguments && call.outline.isClosed && parseShallowJson(draft.text) !== undefined;
}
