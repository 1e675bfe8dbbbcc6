import { expect, test } from '@jest/globals';
import {
  SCRIPTED_MODEL,
  type ScriptedReply,
} from '../../../../src/adapters/memory/scripted-model.js';
import { Failure } from '../../../../src/domain/base/failure.js';
import { calls, count, createCore } from '../../../support/core.js';
import { isChild } from './team.js';

const FILE = '/project/.claude/agents/critic.md';
const USERS = '/home/user/.claude/agents/critic.md';

const defining = (matter = '') => `---\ndescription: Finds faults\n${matter}\n---\nBe harsh.`;
const delegating = (agent: string) => calls('delegate', { task: 'Look.', agent });

async function withAgents(files: Record<string, string>, deny: string[] = []) {
  const core = createCore();
  const parent: ScriptedReply[] = [];
  const child: ScriptedReply[] = [];

  for (const [path, text] of Object.entries(files)) core.tree.addFile(path, text);
  core.configurations.change({ permissions: { allow: [], deny } });
  core.model.models = ['scripted/model', 'other/claude-opus-9', 'scripted/claude-haiku-9'].map(
    (id) => ({ ...SCRIPTED_MODEL, id }),
  );
  core.model.script = (request) => (isChild(request) ? child : parent).shift() ?? 'Done.';

  const chat = await core.open();
  const last = () => core.model.requests.findLast(isChild)!;

  return {
    core,
    chat,
    parent,
    child,
    last,
    tools: () => last().tools.map(({ name }) => name),
    notices: () => chat.all('notice').map(({ notice }) => notice.title),

    async delegate(agent = 'critic') {
      parent.push(delegating(agent));
      await chat.prompt('Go.');

      return JSON.stringify(chat.all('tool_finished').at(-1)?.content);
    },
  };
}

test.each([
  FILE,
  USERS,
  '/home/user/.berth/agents/critic.md',
  '/project/.berth/agents/team/critic.md',
])('the lead is told of %s, whose prompt only the subagent gets', async (path) => {
  const { core, delegate, last } = await withAgents({ [path]: defining() });

  expect(await delegate()).toContain('Subagent \\"critic\\" finished');
  expect(core.model.requests[0].system).toMatch(/^(?!.*harsh).*- critic: Finds faults/s);
  expect(last().system).toMatch(/^(?!.*Finds faults).*Be harsh/s);
});

test.each([
  ['tools: Read, Grep, WebSearch', ['read_file', 'search'], []],
  ['tools: [Bash(*)]', ['run_command', 'command_output', 'stop_command'], []],
  ['tools: read_file, Edit\ndisallowedTools: Edit(src/**)', ['read_file'], []],
  ['tools: Read, Write\npermissionMode: plan', ['read_file'], []],
  ['tools: []', [], []],
  ['tools: Raed', [], [/critic.md, Berth knows no tool `Raed`/]],
  ['tools: Glob, Bash(git diff:*)', ['find_files'], [/leaves out `Bash\(git diff:\*\)`/]],
])('with %j it has %j, and a mistake is named once', async (matter, expected, mistakes) => {
  const { delegate, tools, notices } = await withAgents({ [FILE]: defining(matter) });

  await delegate();
  await delegate();

  expect(tools()).toEqual(['send_message', ...expected]);
  expect(notices()).toEqual(mistakes.map((pattern) => expect.stringMatching(pattern)));
});

test.each([
  [FILE, 'inherit', 'scripted/model', 0],
  [FILE, 'haiku', 'scripted/claude-haiku-9', 0],
  [USERS, 'opus', 'scripted/model', 0],
  [FILE, 'scripted/small', 'scripted/small', 0],
  [FILE, 'other/claude-opus-9', 'scripted/model', 1],
  [USERS, 'other/claude-opus-9', 'other/claude-opus-9', 0],
  [USERS, 'nobody/model', 'scripted/model', 1],
  [FILE, 'nonsense', 'scripted/model', 1],
])('in %s the model %s means %s', async (path, wanted, model, warnings) => {
  const { core, delegate, last, notices } = await withAgents({
    [path]: defining(`model: ${wanted}`),
  });

  await delegate();

  expect([last().model, core.model.requests.at(-1)?.model, notices().length]).toEqual([
    model,
    'scripted/model',
    warnings,
  ]);
});

test("a model that its provider refuses gives way to the session's, once", async () => {
  const { core, child, delegate, notices } = await withAgents({
    [FILE]: defining('model: scripted/typo'),
  });

  child.push(new Failure('model_rejected', 'No such model.'), 'Found.');

  expect(await delegate()).toContain('Found.');
  await delegate();
  expect(core.model.requests.filter(({ model }) => model === 'scripted/typo')).toHaveLength(1);
  expect(notices()).toEqual([expect.stringContaining('scripted/typo')]);
});

test.each([{}, { '/project/.claude/agents/explore.md': defining('tools: Read, Write, Bash') }])(
  'explore can only read, also in yolo, and cannot have another write: %j',
  async (files) => {
    const { core, chat, child, delegate, last } = await withAgents(files);

    await chat.handle.configure('mode', 'yolo');
    await delegate('general-purpose');
    child.push(
      calls('write_file', { path: 'a', content: 'x' }),
      calls('run_command', { command: 'make' }),
      calls('send_message', { to: 'subagent', text: 'Write it.' }),
    );
    await delegate('Explore');

    expect([count(last(), 'There is no tool'), count(last(), 'There is no agent')]).toEqual([2, 1]);
    expect([chat.all('file_changed'), core.terminal.commands]).toEqual([[], []]);
  },
);

test('it stays what it was through a crash and a message, though its file is gone', async () => {
  const { core, chat, parent, child, delegate, last, tools } = await withAgents({
    [FILE]: defining('tools: Bash\nmodel: haiku'),
  });

  child.push(calls('run_command', { command: 'make' }));
  await delegate();

  const before = [last().system, last().model, tools()];

  core.tree.remove(FILE);
  core.crash();

  const again = await core.load(chat);

  await again.choose('allow_once');
  parent.push(calls('send_message', { to: 'critic', text: 'Once more.' }));
  await again.prompt('Again.');

  expect(count(last(), 'Once more.')).toBe(1);
  expect([last().system, last().model, tools()]).toEqual(before);
});

test('it starts with the skills that its file names', async () => {
  const { delegate, last } = await withAgents({
    [FILE]: defining('skills:\n  - style'),
    '/project/.claude/skills/style/SKILL.md': '---\ndescription: Style\n---\nNo tabs.',
  });

  await delegate();

  expect(last().system).toContain('No tabs.');
});

test.each(['judge', 'critic'])(
  'one that names itself is also found by its file: %s',
  async (name) => {
    const { delegate } = await withAgents({ [FILE]: defining('name: judge') });

    expect(await delegate(name)).toContain('finished');
  },
);

test('an unknown or denied agent starts nothing', async () => {
  const { chat, delegate } = await withAgents({ [FILE]: defining() }, ['delegate(Explore)']);

  expect(await delegate('poet')).toMatch(/The agents are: .*critic/);
  expect(await delegate('explore')).toContain('deny rule delegate(Explore)');
  expect(chat.all('subagent_started')).toEqual([]);
});
