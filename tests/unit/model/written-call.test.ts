import { describe, expect, test } from '@jest/globals';
import { writesCall } from '../../../src/domain/model/written-call.js';
import { btwCommand } from '../../../src/domain/session/commands/btw.js';
import { count, createCore } from '../../support/core.js';
import { ModelSteps } from '../../support/model-steps.js';

const TOOLS = ['read_file', 'search'].map((name) => ({ name, description: '', parameters: {} }));
const CALL = '{"name": "read_file", "arguments": {"path": "a"}}';
const HERMES = `<tool_call>\n${CALL}\n</tool_call>`;

const fenced = (text: string, language = '') => `\`\`\`${language}\n${text}\n\`\`\``;

const MARKUP = [
  HERMES,
  '<function=read_file>\n<parameter=path>\na\n</parameter>\n</function>\n</tool_call>',
  `[TOOL_CALLS][${CALL}]`,
  '[TOOL_CALLS]read_file[ARGS]{"path":"a"}',
  `<|python_tag|>${CALL}`,
  '<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>function<｜tool▁sep｜>read_file\n```json\n{}\n```<｜tool▁call▁end｜><｜tool▁calls▁end｜>',
  '<｜DSML｜function_calls>\n<｜DSML｜invoke name="read_file">\n</｜DSML｜invoke>',
  '<|tool_calls_section_begin|><|tool_call_begin|>functions.read_file:0<|tool_call_argument_begin|>{}<|tool_call_end|>',
  '<tool_call>read_file\n<arg_key>path</arg_key>\n<arg_value>a</arg_value>\n</tool_call>',
  '<|start|>assistant<|channel|>commentary to=functions.read_file <|message|>{"path":"a"}<|call|>',
  '<invoke name="read_file">\n<parameter name="path">a</parameter>\n</invoke>',
  '<read_file>\n<path>a</path>\n</read_file>',
];

test.each([...MARKUP, CALL])('%j is a call, alone or as the last words', (call) => {
  for (const lead of ['', 'I will open it.\n\n', 'Opening it. ']) {
    expect(writesCall(lead + call, TOOLS)).toBe(true);
  }
});

test.each([...MARKUP, CALL])('%j is no call where it is quoted', (call) => {
  const quotes = [
    `It goes:\n~~~\n${call}\n~~~\nThe server parses that.`,
    `A call looks like this:\n\n~~~\n${call}\n~~~`,
    `For example:\n${call}`,
    `It goes:\n${call.replace(/^/gm, '> ')}`,
    `The log has ${call.replaceAll('\n', '')} in it, which is wrong.`,
  ];

  expect(quotes.filter((quote) => writesCall(quote, TOOLS))).toEqual([]);
});

test.each([
  `${HERMES}\nI will wait for the result.`,
  `Reading example.js to check the format:\n${HERMES}`,
  '<tool_call>{"name": "bash", "argum',
  'Reading it.\n<tool_call>',
  fenced(HERMES, 'xml'),
  `Let me read it:\n${fenced(HERMES, 'xml')}`,
  `Reading it.\n${fenced(JSON.stringify(JSON.parse(CALL), null, 2), 'json')}`,
  `${CALL}\n${CALL}`,
  `{"tool_calls":[{"type":"function","function":${CALL}}]}`,
  '{"parameters": {"path": "a"}, "name": "functions.read_file"}',
  '{"tool": "read_file", "path": "a"}',
  '[read_file(path="a")]',
  'Let me look.\nread_file(path="a")',
  'read_file({"path":"a"})',
  'Thought: it is in a.\nAction: read_file\nAction Input: {"path": "a"}',
  fenced('print(default_api.read_file(path="a"))', 'tool_code'),
  `Reading it.\n<tools>\n${CALL}\n</tools>`,
  `Reading it.\n${CALL}<|im_end|>`,
  `${CALL}\n\nThis will show the file.`,
  '{"name": "Read", "arguments": {"file_path": "a"}}',
  '<read_file path="a" />',
])('%j is a call too', (text) => {
  expect(writesCall(text, TOOLS)).toBe(true);
});

test.each([
  `Use \`${HERMES.replaceAll('\n', '')}\``,
  `The parser's test has:\n${fenced(HERMES)}`,
  'Calls lie between <tool_call> and </tool_call>',
  '<tool_call> is the tag that Qwen uses.',
  '{"name": "view", "args": ["--all"]}',
  fenced('{"name": "search", "version": "1.0.0"}', 'json'),
  fenced('{"name": "search", "description": "Finds.", "parameters": {}}', 'json'),
  fenced(`const call = ${CALL}`, 'js'),
  fenced('search(pattern="a")', 'python'),
  'You can call it like this:\nsearch(pattern="a")',
  'It has:\nsearch(pattern="a")\n\nThat is wrong (see above)',
  '{"name": "greet", "arguments": {"who": "a"}}',
  '<order_line id="1" />',
  `The fixture now holds:\n${fenced(CALL, 'json')}`,
  '<search>\n<form></form>\n</search>',
  '<order_line>\n<price>1</price>\n</order_line>',
])('%j is no call', (text) => {
  expect(writesCall(text, TOOLS)).toBe(false);
});

describe('in a turn', () => {
  async function turnWith(script) {
    const core = createCore();
    const chat = await core.open();

    core.model.script = script;

    return { outcome: await chat.prompt('Go.'), chat, requests: core.model.requests };
  }

  test.each([
    ['as text', CALL],
    ['inside your reasoning', [{ thought: `So: ${HERMES}` }, { text: 'Let me read it.' }]],
    ['inside your reasoning', `<think>So:\n${HERMES}`],
  ])('a call written %s does not run, and both sides are told', async (where, reply) => {
    const { outcome, chat, requests } = await turnWith([reply, 'Done.']);

    expect([outcome, chat.all('tool_called'), count(requests[1], where)]).toEqual([
      'end_turn',
      [],
      1,
    ]);
    expect(chat.all('notice')).toMatchObject([{ notice: { title: 'Asking the model again' } }]);
  });

  test.each([
    [`Hermes uses \`${CALL}\`.`],
    [[{ thought: `It goes ${HERMES}` }, { text: 'They are JSON.' }]],
  ])('the answer %j ends it at once', async (reply) => {
    const { outcome, requests } = await turnWith([reply]);

    expect([outcome, requests.length]).toEqual(['end_turn', 1]);
  });

  test("a written call is no answer, so a compaction still keeps the user's request", async () => {
    const steps = new ModelSteps([HERMES, [{ tool: { name: 'search', args: {} } }]]).say('Go.');

    await steps.run();

    expect(steps.conversation.request).toMatchObject([{ content: [{ text: 'Go.' }] }]);
  });

  test('a model that goes on writing calls fails it, with the remedy', async () => {
    const steps = new ModelSteps(() => HERMES).say('Go.');

    await expect(steps.run()).rejects.toThrow(/in its text.*tool-call parser/);
    expect(steps.model.requests).toHaveLength(3);
  });
});

test('a call is no answer to a side question', async () => {
  const steps = new ModelSteps([`Let me look.\n${HERMES}`]).say('Go.');

  await expect(steps.command(btwCommand(steps), 'Why?')).rejects.toThrow('wrote a tool call');
});
