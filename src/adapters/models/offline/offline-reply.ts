import { reasonOf } from '../../../domain/base/async.js';
import { cutMiddle } from '../../../domain/base/text/cut.js';
import { code, fence } from '../../../domain/base/text/format.js';
import type { ModelEvent, ModelMessage, ModelRequest } from '../../../ports/model.js';
import { ReplyBuilder } from '../reply-builder.js';
import { textOf } from '../wires/content.js';
import { planCall, RULES } from './offline-rules.js';

const RESULT_LENGTH = 8000;
const NOTE = /<context_note>.*?(?:<\/context_note>|$)/gs;
const INTRODUCTION = "I am Berth's offline stand-in, not a language model.";

/** The reply of `builtin/offline`: one tool call for a request that it knows, then the result. */
export function* offlineReply(request: ModelRequest, signal: AbortSignal): Iterable<ModelEvent> {
  const reply = new ReplyBuilder();
  const say = (text: string): void => reply.append(reply.open('text'), text);

  const lastReply = request.messages.findLastIndex(({ role }) => role === 'assistant');
  const news = request.messages.slice(lastReply + 1);
  const asked = news.map(requestIn).findLast(Boolean);
  const result = news.findLast((message) => message.role === 'tool');
  const call = asked ? planCall(asked) : undefined;

  if (!asked && result) {
    const output = fence(cutMiddle(textOf(result.content), RESULT_LENGTH));

    say(`${code(result.name)} ${result.failed ? 'failed' : 'gave'}:\n\n${output}\n`);
  } else if (!call) {
    say(help());
  } else if (request.tools.some(({ name }) => name === call.name)) {
    if (lastReply < 0) say(`${INTRODUCTION}\n\n`);
    reply.append(reply.openCall('', call.name), JSON.stringify(call.args));
  } else {
    say(`${INTRODUCTION} That takes ${code(call.name)}, which is not available here.\n`);
  }

  for (const event of [
    ...reply.takeEvents(),
    { type: 'done', reply: reply.build('end') } as const,
  ]) {
    if (signal.aborted) throw reasonOf(signal);
    yield event;
  }
}

/** What the user wrote, without Berth's notes and whatever was attached to it. */
function requestIn(message: ModelMessage): string | undefined {
  if (message.role !== 'user') return undefined;

  const texts = message.content
    .map((part) => (part.type === 'text' ? part.text.replace(NOTE, '').trim() : ''))
    .filter(Boolean);

  return texts.findLast((text) => planCall(text)) ?? texts[0];
}

function help(): string {
  const forms = RULES.map(({ usage }) => `- ${code(usage)}`).join('\n');

  return `${INTRODUCTION} I know only these requests:\n\n${forms}\n\nFor a real model, run \`berth login\`.\n`;
}
