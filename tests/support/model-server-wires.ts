/* eslint-disable @typescript-eslint/no-explicit-any -- request bodies are read as loose JSON */
import type { ProviderApi } from '../../src/ports/configuration.js';

export type Output =
  | { text: string }
  | { thought: string }
  | { tool: { name: string; args: unknown } };

interface Encoder {
  start(): string;
  output(step: Output): string;
  end(): string;
}

export interface Wire {
  api: ProviderApi;
  path: RegExp;
  results(body: any): string[];
  toolNames(body: any): string[];
  encoder(): Encoder;
}

/** Every reply reports this usage. */
const TOKENS = { input: 1000, output: 10 };

let lastId = 0;
const nextId = (prefix: string) => `${prefix}_${++lastId}`;

/** One event of a stream for each value. A string is sent as it stands. */
export const sse = (...values: unknown[]) =>
  values.map((v) => `data: ${typeof v === 'string' ? v : JSON.stringify(v)}\n\n`).join('');

export const ndjson = (...values: unknown[]) =>
  values.map((v) => `${JSON.stringify(v)}\n`).join('');

export const chatDelta = (delta: object, finish_reason: string | null = null) => ({
  choices: [{ index: 0, delta, finish_reason }],
});

const named = (type: string, fields: object = {}) => `event: ${type}\n${sse({ type, ...fields })}`;

const textOf = (content: any): string =>
  typeof content === 'string' ? content : content.map((part: any) => part.text ?? '').join('\n');

function fragments(args: unknown): string[] {
  const json = typeof args === 'string' ? args : JSON.stringify(args);
  const middle = Math.floor(json.length / 2);

  return [json.slice(0, middle), json.slice(middle)];
}

const chat: Wire = {
  api: 'openai-chat',
  path: /\/chat\/completions$/,
  results: (body) =>
    body.messages.filter((m: any) => m.role === 'tool').map((m: any) => textOf(m.content)),
  toolNames: (body) => (body.tools ?? []).map((tool: any) => tool.function.name),

  encoder() {
    let calls = 0;
    const usage = { prompt_tokens: TOKENS.input, completion_tokens: TOKENS.output };

    return {
      start: () => sse(chatDelta({ role: 'assistant', content: '' })),

      output(step) {
        if ('text' in step) return sse(chatDelta({ content: step.text }));
        if ('thought' in step) return sse(chatDelta({ reasoning_content: step.thought }));

        const index = calls++;
        const parts = [
          { id: nextId('call'), type: 'function', function: { name: step.tool.name } },
          ...fragments(step.tool.args).map((text) => ({ function: { arguments: text } })),
        ];

        return sse(...parts.map((part) => chatDelta({ tool_calls: [{ index, ...part }] })));
      },

      end: () =>
        sse(chatDelta({}, calls ? 'tool_calls' : 'stop'), { choices: [], usage }, '[DONE]'),
    };
  },
};

const anthropic: Wire = {
  api: 'anthropic',
  path: /\/messages$/,
  results: (body) =>
    body.messages
      .flatMap((message: any) => message.content)
      .filter((block: any) => block.type === 'tool_result')
      .map((block: any) => textOf(block.content)),
  toolNames: (body) => (body.tools ?? []).map((tool: any) => tool.name),

  encoder() {
    let index = -1;
    let open = '';
    let stop_reason = 'end_turn';

    const delta = (fields: object) => named('content_block_delta', { index, delta: fields });

    const close = () =>
      (open === 'thinking' ? delta({ type: 'signature_delta', signature: nextId('sig') }) : '') +
      (open ? named('content_block_stop', { index }) : '');

    function begin(type: string, fields: object) {
      if (open === type && type !== 'tool_use') return '';

      const closing = close();
      open = type;
      index += 1;

      return closing + named('content_block_start', { index, content_block: { type, ...fields } });
    }

    return {
      start: () =>
        named('message_start', {
          message: { role: 'assistant', usage: { input_tokens: TOKENS.input, output_tokens: 1 } },
        }),

      output(step) {
        if ('tool' in step) {
          stop_reason = 'tool_use';

          return (
            begin('tool_use', { id: nextId('toolu'), name: step.tool.name, input: {} }) +
            fragments(step.tool.args)
              .map((partial_json) => delta({ type: 'input_json_delta', partial_json }))
              .join('')
          );
        }

        const [type, text] = 'text' in step ? ['text', step.text] : ['thinking', step.thought];

        return begin(type, { [type]: '' }) + delta({ type: `${type}_delta`, [type]: text });
      },

      end: () =>
        close() +
        named('message_delta', {
          delta: { stop_reason },
          usage: { output_tokens: TOKENS.output },
        }) +
        named('message_stop'),
    };
  },
};

const responses: Wire = {
  api: 'openai-responses',
  path: /\/responses$/,
  results: (body) =>
    body.input
      .filter((item: any) => item.type === 'function_call_output')
      .map((item: any) => textOf(item.output)),
  toolNames: (body) => (body.tools ?? []).map((tool: any) => tool.name),

  encoder() {
    let output_index = -1;
    let item: any;
    let text = '';

    function close() {
      if (!item) return '';

      const whole = {
        message: { content: [{ type: 'output_text', text }] },
        reasoning: { summary: [{ type: 'summary_text', text }], encrypted_content: nextId('enc') },
        function_call: { arguments: text },
      }[item.type as string];

      return named('response.output_item.done', { output_index, item: { ...item, ...whole } });
    }

    function begin(type: string, fields: object = {}) {
      if (item?.type === type && type !== 'function_call') return '';

      const closing = close();
      item = { type, id: nextId('item'), ...fields };
      text = '';
      output_index += 1;

      return closing + named('response.output_item.added', { output_index, item });
    }

    function delta(kind: string, piece: string) {
      text += piece;

      return named(`response.${kind}.delta`, { item_id: item.id, output_index, delta: piece });
    }

    return {
      start: () => named('response.created', { response: { status: 'in_progress' } }),

      output(step) {
        if ('text' in step) return begin('message') + delta('output_text', step.text);
        if ('thought' in step) {
          return begin('reasoning') + delta('reasoning_summary_text', step.thought);
        }

        return (
          begin('function_call', { call_id: nextId('call'), name: step.tool.name, arguments: '' }) +
          fragments(step.tool.args)
            .map((piece) => delta('function_call_arguments', piece))
            .join('')
        );
      },

      end() {
        const usage = { input_tokens: TOKENS.input, output_tokens: TOKENS.output };

        return close() + named('response.completed', { response: { status: 'completed', usage } });
      },
    };
  },
};

const google: Wire = {
  api: 'google',
  path: /:streamGenerateContent$/,
  results: (body) =>
    body.contents
      .flatMap((content: any) => content.parts)
      .filter((part: any) => part.functionResponse)
      .map((part: any) => Object.values(part.functionResponse.response).join('\n')),
  toolNames: (body) => (body.tools?.[0].functionDeclarations ?? []).map((tool: any) => tool.name),

  encoder() {
    const candidate = (part: object, rest = {}) => ({
      candidates: [{ content: { role: 'model', parts: [part] }, ...rest }],
    });
    const usageMetadata = { promptTokenCount: TOKENS.input, candidatesTokenCount: TOKENS.output };

    return {
      start: () => '',

      output(step) {
        if ('text' in step) return sse(candidate({ text: step.text }));
        if ('thought' in step) return sse(candidate({ text: step.thought, thought: true }));

        return sse(candidate({ functionCall: step.tool, thoughtSignature: nextId('sig') }));
      },

      end: () => sse({ ...candidate({ text: '' }, { finishReason: 'STOP' }), usageMetadata }),
    };
  },
};

const ollama: Wire = {
  ...chat,
  api: 'ollama',
  path: /\/api\/chat$/,

  encoder() {
    const line = (message: object, rest = {}) =>
      ndjson({ message: { role: 'assistant', content: '', ...message }, done: false, ...rest });
    const usage = { prompt_eval_count: TOKENS.input, eval_count: TOKENS.output };

    return {
      start: () => '',

      output(step) {
        if ('text' in step) return line({ content: step.text });
        if ('thought' in step) return line({ thinking: step.thought });

        const call = { name: step.tool.name, arguments: step.tool.args };

        return line({ tool_calls: [{ id: nextId('call'), function: call }] });
      },

      end: () => line({}, { done: true, done_reason: 'stop', ...usage }),
    };
  },
};

export const WIRES = [chat, anthropic, responses, google, ollama];
