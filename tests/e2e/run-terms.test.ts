import { afterEach, expect, test } from '@jest/globals';
import { scriptedAgent } from '../client/support/client-process.js';
import { TOKEN, useServers } from '../support/served.js';
import { call, useTrial } from '../support/trial.js';

const trial = useTrial();
const servers = useServers(trial);

const schema = () => trial.file('verdict.json', '{ "type": "object", "required": ["id"] }');

const env = { BERTH_TOKEN: TOKEN };

afterEach(servers.stop);

test.each(['--protocol 1 --shared', '--protocol 2 --connect'])(
  'with %s, the value alone is printed as it was written, and a budget stops the turn',
  async (way) => {
    const value = '{"id":12345678901234567890,"note":"\u009b\u{e0041}"}';
    const flags = [
      ...way.split(' '),
      ...(way.includes('--connect') ? [(await servers.start()).url] : []),
    ];
    const run = (...args: string[]) =>
      trial.cli(['run', ...flags, '--output-schema', schema(), ...args, 'go'], { env });

    trial.script([
      [{ text: 'Looks good.' }],
      [{ text: value }],
      call('find_files', { pattern: '*' }),
    ]);

    try {
      expect(await run()).toMatchObject({
        status: 0,
        stdout: '{"id":12345678901234567890,"note":"\\u009b\\udb40\\udc41"}\n',
      });
      expect(await run('--budget', '1')).toMatchObject({
        status: 1,
        stdout: '',
        stderr: expect.stringContaining('The budget is spent'),
      });
      expect(trial.model.requests).toHaveLength(3);
    } finally {
      if (way.includes('--shared')) await trial.cli(['host', 'stop']);
    }
  },
);

test.each(['--budget', '--output-schema'])(
  'an agent that does not advertise %s is not prompted',
  async (flag) => {
    const agent = scriptedAgent(trial, {});
    const result = await trial.cli([
      'run',
      ...agent.flags,
      flag,
      flag === '--budget' ? '5k' : schema(),
      'go',
    ]);

    expect(result).toMatchObject({
      status: 2,
      stderr: expect.stringContaining(`does not take ${flag}`),
    });
    expect(agent.methods()).not.toContain('session/prompt');
  },
);

test('an editor is told of a budget or a schema that cannot be kept', async () => {
  const chat = await trial.open();
  const prompt = [{ type: 'text', text: 'Go' }];

  for (const [method, _meta, cause] of [
    ['session/prompt', { 'berth/budget': { dollars: 1 } }, 'must have "tokens"'],
    ['session/prompt', { 'berth/budget': { usd: 1 } }, 'is unknown, so a budget in dollars'],
    ['session/prompt', { 'berth/outputSchema': 'x' }, 'must be a JSON object'],
    ['_session/steering', { 'berth/budget': { tokens: 1 } }, 'Steering takes no budget'],
  ] as const) {
    await expect(chat.request(method, { prompt, _meta })).rejects.toThrow(cause);
  }

  expect(trial.model.requests).toEqual([]);
});
