// What both floors do: stream Chat Completions and read files. Nothing is checked or stored.
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';

// An import of node:http would load the whole of fetch with it.
const http = createRequire(import.meta.url)('node:http');

const histories = [];

function post(messages) {
  const url = `${process.env.OPENAI_BASE_URL}/chat/completions`;
  const body = JSON.stringify({ model: 'scripted', stream: true, messages });

  return new Promise((resolve) => http.request(url, { method: 'POST' }, resolve).end(body));
}

async function askModel(messages, show) {
  const reply = { role: 'assistant', content: '' };
  let rest = '';

  for await (const text of (await post(messages)).setEncoding('utf8')) {
    const events = (rest + text).split('\n\n');
    rest = events.pop();

    for (const event of events) {
      if (!event.startsWith('data: {')) continue;

      const { content, tool_calls: calls } = JSON.parse(event.slice(6)).choices[0]?.delta ?? {};

      if (calls) {
        reply.tool_calls ??= [{ ...calls[0], function: { ...calls[0].function, arguments: '' } }];
        reply.tool_calls[0].function.arguments += calls[0].function.arguments ?? '';
      } else if (content) {
        reply.content += content;
        await show({
          sessionUpdate: 'agent_message_chunk',
          content: { type: 'text', text: content },
        });
      }
    }
  }

  return reply;
}

async function prompt({ sessionId, prompt: [{ text }] }, notify) {
  const messages = histories[sessionId];
  const show = (update) => notify('session/update', { sessionId, update });

  messages.push({ role: 'user', content: text });

  for (;;) {
    messages.push(await askModel(messages, show));

    const call = messages.at(-1).tool_calls?.[0];
    if (!call) return { stopReason: 'end_turn' };

    const content = readFileSync(JSON.parse(call.function.arguments).path, 'utf8');
    messages.push({ role: 'tool', tool_call_id: call.id, content });
    await show({ sessionUpdate: 'tool_call', toolCallId: call.id, title: 'Read' });
  }
}

export const METHODS = {
  initialize: () => ({ protocolVersion: 1 }),
  'session/new': ({ _meta }) => ({ sessionId: `${histories.push(_meta?.history ?? []) - 1}` }),
  'session/set_mode': () => ({}),
  'session/prompt': prompt,
};
