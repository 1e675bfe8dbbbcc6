import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { Deferred } from '../../src/domain/base/async.js';
import type { Json } from '../support/editor.js';
import { call, type Chat, until, useTrial } from '../support/trial.js';

const trial = useTrial();

async function advertised({ agent, sessionId }: Chat): Promise<string[]> {
  const { update } = await until(() =>
    agent
      .calls('session/update')
      .find((each) => each.sessionId === sessionId && each.update.availableCommands),
  );

  return update.availableCommands.map(({ name }: Json) => name);
}

test("Berth's own commands are advertised, and a path is no command", async () => {
  const chat = await trial.open();
  const names =
    'help status context cost compact clear init review undo redo rewind diff trust export grants mcp tasks goal btw doctor';

  expect(await advertised(chat)).toEqual(names.split(' '));
  expect((await chat.turn([], '/etc/hosts is wrong')).requests[0].text).toContain(
    '/etc/hosts is wrong',
  );
});

test('each session has its own skills, which are never read through the editor', async () => {
  const other = join(trial.root, 'other');

  trial.file(
    '.agents/skills/brew/SKILL.md',
    '---\nname: brew\ndescription: Make tea\n---\nBoil water.',
  );
  trial.file(
    join(other, '.agents/skills/bake/SKILL.md'),
    '---\ndescription: Make bread\n---\nKnead.',
  );

  const first = await trial.open({ capabilities: { fs: { readTextFile: true } } });
  const second = await trial.open({ agent: first.agent, params: { cwd: other } });
  const { results, requests } = await first.turn([call('use_skill', { name: 'brew' })]);

  expect([(await advertised(first)).at(-1), (await advertised(second)).at(-1)]).toEqual([
    'brew',
    'bake',
  ]);
  expect(results).toEqual([expect.stringContaining('Boil water.')]);
  expect(requests[0].text.match(/Make (tea|bread)/g)).toEqual(['Make tea']);
  expect(first.agent.calls('fs/read_text_file')).toEqual([]);
});

test('a command saved on Windows works, and the export shows it as it was typed', async () => {
  const text = '\ufeff---\r\ndescription: Greet\r\n---\r\nGrüße $ARGUMENTS\r\n';

  trial.file('.berth/commands/greet.md', Buffer.from(text, 'utf16le'));

  const chat = await trial.open();

  expect((await chat.turn([], '/greet Ada')).requests[0].text).toContain('Grüße Ada');

  await chat.send('/export out/chat.md');
  expect(trial.content('out/chat.md')).toMatch(
    /## User\n\n```text\n\/greet Ada\n```\n\n## Berth\n\nDone\./,
  );
});

test('a prompt during a turn steers it', async () => {
  const chat = await trial.open();
  const turn = chat.turn([
    call('run_command', { command: 'touch waiting; until [ -e go ]; do sleep 0.02; done' }),
  ]);

  await until(() => trial.exists('waiting'), 'the command');

  const steering = await chat.request('_session/steering', {
    prompt: [{ type: 'text', text: 'use-tabs' }],
  });

  trial.file('go', '');

  expect(steering).toEqual({ outcome: 'injected' });
  expect((await turn).requests.map(({ text }) => text.split('use-tabs').length - 1)).toEqual([
    0, 1,
  ]);
});

test('a background subagent is listed, and its report starts a turn', async () => {
  const finished = new Deferred();
  const chat = await trial.open();

  trial.model.script = ({ text, results }) => {
    if (!text.includes('parent-request'))
      return finished.promise.then(() => [{ text: 'child-report' }]);
    if (text.includes('child-report')) return [{ text: 'The scout is back.' }];

    return results.length
      ? [{ text: 'Started.' }]
      : call('delegate', { task: 'Look.', name: 'scout', background: true });
  };

  await chat.send('parent-request');
  await chat.send('/tasks');
  finished.resolve();
  await until(() => chat.agent.text().includes('is back.'), 'the automatic turn');

  expect(chat.agent.text()).toMatch(/Started\.[^]*scout[^]*The scout is back\./);
});

test('a question becomes a choice where the editor has no forms', async () => {
  const pickQuince = ({ options }: Json) => ({
    outcome: {
      outcome: 'selected',
      optionId: options.find(({ name }: Json) => name === 'quince').optionId,
    },
  });

  const chat = await trial.open({ handlers: { 'session/request_permission': pickQuince } });
  const { results } = await chat.turn([
    call('ask_user', { questions: [{ question: 'Fruit?', options: ['apple', 'quince'] }] }),
  ]);

  expect(results).toEqual(['Fruit? → quince']);
});

test('a goal runs until a verifier confirms it', async () => {
  const replies = ['Half.', 'VERDICT: incomplete', 'All.', 'VERDICT: achieved'].map((text) => [
    { text },
  ]);
  const chat = await trial.open();
  const { stopReason, requests } = await chat.turn(replies, '/goal make the tests pass');

  expect([stopReason, requests.length]).toEqual(['end_turn', 4]);
  expect((await chat.turn([], '/goal status')).text).toMatch(/achieved/i);
});
