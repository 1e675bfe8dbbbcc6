import { expect, test } from '@jest/globals';
import type { ModelMessage } from '../../../src/ports/model.js';
import { APIS, events, IMAGE, modelsAt, servedModel, user, withResults } from './served-model.js';

const tools = ['first', 'second'].map((name) => ({ name, description: 'Acts.', parameters: {} }));
const call = (id: string) => ({ type: 'tool_call', id, name: 'look', arguments: '{}' }) as const;

async function refused(status: number, message: string) {
  const { failure } = await servedModel('anthropic', { status, message });
  const { code, data } = await failure({ tools, messages: [{ role: 'user', content: [IMAGE] }] });

  return [code, data];
}

test.each([
  ['tools.1.custom.input_schema: JSON schema is invalid', 'second'],
  ["Invalid schema for function 'second': 'x' is not a 'regex'.", 'second'],
  ['Invalid value at tools[0].function_declarations[1].parameters', 'second'],
  ["Invalid 'tools[1].function.parameters'", 'second'],
  [
    'Invalid JSON schema: regex lookaround is not supported. Found at $.properties.image',
    undefined,
  ],
  ['The specified schema produces a constraint that has too many states for serving.', undefined],
])('"%s" blames the schema of %s', async (message, tool) => {
  expect(await refused(400, message)).toEqual(['schema_rejected', tool && { tool }]);
});

test.each([
  [413, 'No.', { excess: 'bytes' }],
  [400, 'Request payload size exceeds the limit: 20971520 bytes.', { excess: 'bytes' }],
  [400, 'At most 4 image(s) may be provided in one request.', { excess: 'count', maxImages: 4 }],
  [400, 'Too many images in request', { excess: 'count' }],
  [400, 'Over the max size for many-image requests: 2000', { excess: 'count', maxImages: 20 }],
  [400, 'Could not process image', undefined],
])('%d "%s" says what is wrong with the images', async (status, message, data) => {
  expect(await refused(status, message)).toEqual(['image_rejected', data]);
});

test.each([
  ['anthropic/claude-sonnet-5.5', { bindsThinking: true, maxImages: 100 }],
  ['us.anthropic.claude-fable-5-1-v1:0', { bindsThinking: true }],
  ['claude-opus-6', { bindsThinking: true }],
  ['claude-opus-5-20260101', { bindsThinking: false }],
  ['claude-3-opus-20240229', { bindsThinking: false }],
  ['claude-haiku-4-5', { bindsThinking: false, refusesBounds: false }],
  ['google/gemini-3-pro', { bindsThinking: false, refusesBounds: true }],
])("%s keeps its vendor's rules behind a gateway", (name, rules) => {
  const { port, model } = modelsAt('openai-chat', 'http://127.0.0.1:1/v1', { name });

  expect(port.describe(model)).toMatchObject(rules);
});

test.each(APIS)("a failed result's image follows all results on %s", async (api) => {
  const { ask, lastBody } = await servedModel(api);
  const [assistant, first, second] = withResults({ blocks: [call('c1'), call('c2')] });
  const failed = { ...first, content: [IMAGE], failed: true } as ModelMessage;
  await ask({ messages: [user('Hi.'), assistant, failed, second] });
  const json = JSON.stringify(lastBody());

  expect(json.indexOf(IMAGE.data)).toBeGreaterThan(json.indexOf('result of look'));
});

test('encrypted reasoning that comes only with the finished response is kept', async () => {
  const item = { type: 'reasoning', id: 'rs_1', summary: [{ type: 'summary_text', text: 'Hm.' }] };
  const { ask } = await servedModel(
    'openai-responses',
    events(
      { type: 'response.output_item.done', output_index: 0, item },
      { type: 'response.completed', response: { output: [{ ...item, encrypted_content: 'x' }] } },
    ),
  );

  expect((await ask()).blocks).toMatchObject([{ opaque: { id: 'rs_1', encrypted_content: 'x' } }]);
});

test.each([
  ['gemini-3-pro', 2],
  ['gemini-2.5-pro', 0],
])("%s gets the id of another model's call %d times", async (name, times) => {
  const { ask, lastBody } = await servedModel('google', undefined, { name });
  await ask({ messages: [user('Hi.'), ...withResults({ blocks: [call('c1')] })] });

  expect(JSON.stringify(lastBody()).split('"id":"c1"')).toHaveLength(times + 1);
});
