import { describe, expect, jest, test } from '@jest/globals';
import {
  SCRIPTED_MODEL,
  type ScriptedReply,
} from '../../../../src/adapters/memory/scripted-model.js';
import type { Limits } from '../../../../src/domain/base/limits.js';
import { referencesIn } from '../../../../src/domain/base/text/references.js';
import { Instructions } from '../../../../src/domain/model/context/instructions.js';
import { resolvePath } from '../../../../src/domain/workspace/paths.js';
import type { Workspace } from '../../../../src/domain/workspace/workspace.js';
import { calls, count, createCore, PROJECT } from '../../../support/core.js';

const USER = '/home/user';
const HOME = `${USER}/.berth`;

type Files = Record<string, string>;

/** A text that starts with an arrow makes a link. */
async function project(files: Files, request = {}, limits: Partial<Limits> = {}) {
  const core = createCore(limits);
  const script: ScriptedReply[] = [];

  for (const [name, text] of Object.entries({ '.git': 'gitdir', ...files })) {
    const path = resolvePath(PROJECT, name);

    if (text.startsWith('->')) core.tree.addLink(path, text.slice(2));
    else core.tree.addFile(path, text);
  }

  core.configurations.change({
    home: HOME,
    userHome: USER,
    permissions: { allow: [], deny: ['read_file(private/**)'] },
  });
  core.model.script = ({ tools }) => (tools.length > 0 && script.shift()) || 'Done.';

  const chat = await core.open(request);
  const last = () => core.model.requests.at(-1)!;

  return {
    ...{ core, chat, script, last },
    notices: () => chat.all('notice').map(({ notice }) => notice.title),

    async system() {
      await chat.prompt('Go.');

      return last().system;
    },

    async read(...paths: string[]) {
      script.push(...paths.map((path) => calls('read_file', { path })));
      await chat.prompt('Go.');

      return last();
    },
  };
}

const times = (text: string, needle: string) => text.split(needle).length - 1;

describe('places', () => {
  test("the user's and the project's files all count, the most specific last", async () => {
    const names = [
      `${USER}/.claude/CLAUDE.md`,
      `${USER}/.claude/rules/a.md`,
      `${HOME}/AGENTS.md`,
      '.claude/rules/deep/b.md',
      'AGENTS.md',
      'CLAUDE.md',
      '.claude/CLAUDE.md',
      'CLAUDE.local.md',
    ];
    const { system } = await project(Object.fromEntries(names.map((name, n) => [name, `r-${n}`])));

    expect((await system()).match(/r-\d/g)).toEqual(names.map((_, n) => `r-${n}`));
  });

  test.each(['->/project/AGENTS.md', 'the-rule\n', '@AGENTS.md'])(
    'a CLAUDE.md of %j doubles nothing',
    async (text) => {
      const { system, notices } = await project({ 'AGENTS.md': 'the-rule', 'CLAUDE.md': text });

      expect((await system()).match(/the-rule|CLAUDE/g)).toEqual(['the-rule']);
      expect(notices()).toEqual([]);
    },
  );

  test('of two files that are nearly the same, each section is given once', async () => {
    const shared = `## Tests\n${'Run them all. '.repeat(9)}the-rule`;
    const { system } = await project({
      'AGENTS.md': `# For agents\n\n${shared}`,
      'CLAUDE.md': `# For Claude\n\n${shared}\n\n## Extra\nonly-here`,
    });

    expect((await system()).match(/the-rule|only-here/g)).toEqual(['the-rule', 'only-here']);
  });

  test.each(['.github/copilot-instructions.md', '.cursorrules', '.cursor/rules/a.mdc'])(
    '%s counts only where there is nothing else',
    async (name) => {
      const alone = await project({
        [name]: 'the-rule',
        'AGENTS.md': ' ',
        [`${HOME}/AGENTS.md`]: 'x',
      });
      const beside = await project({ [name]: 'the-rule', 'CLAUDE.md': 'x' });

      expect(await alone.system()).toContain('the-rule');
      expect(await beside.system()).not.toContain('the-rule');
    },
  );

  test("Cursor's rules hold always, by their description, or only when attached", async () => {
    const { system, notices } = await project({
      '.cursor/rules/a.mdc': '---\nglobs: *.py\nalwaysApply: true\n---\nrule-a',
      '.cursor/rules/b.mdc':
        '---\ndescription: For releases\nglobs:\nalwaysApply: false\n---\nrule-b',
      '.cursor/rules/c.mdc': '---\ndescription:\nglobs:\nalwaysApply: false\n---\nrule-c',
      '.cursor/rules/d.mdc': '---\nglobs: [oops\n---\nrule-d',
    });
    const text = await system();

    expect(text.match(/rule-\w/g)).toEqual(['rule-a', 'rule-d']);
    expect(text).toMatch(/b\.mdc:\s+\[Read this file if it fits the task: For releases/);
    expect(notices()).toEqual([expect.stringMatching(/d\.mdc applies to all files: the bracket/)]);
  });

  test.each([
    ['.cursor/rules/a.mdc', 'globs: *.py,*.{ts,tsx}\nalwaysApply: false'],
    ['.cursor/rules/a.mdc', 'globs: ["*.py", "src/**/*.tsx"]'],
    ['.claude/rules/a.md', 'paths:\n  - "lib/**"\n  - “src/”'],
    [`${USER}/.claude/rules/a.md`, 'paths: src/[id]/*'],
    ['.github/instructions/a.instructions.md', "applyTo: '**/*.tsx'"],
  ])('%s with %j waits for a file that fits', async (name, matter) => {
    const { read } = await project({
      [name]: `---\n${matter}\n---\nthe-rule`,
      'a.go': '',
      'src/[id]/a.tsx': '',
    });

    expect(JSON.stringify(await read('a.go'))).not.toContain('the-rule');
    expect(count(await read('src/[id]/a.tsx', 'src/[id]/a.tsx'), 'the-rule')).toBe(1);
  });
});

test('after a compaction the instructions and their imports are still there', async () => {
  const { system, chat } = await project({ 'AGENTS.md': 'rule-a @b.md', 'b.md': 'rule-b' });

  await system();
  await chat.prompt('/compact');

  expect(chat.all('compaction_finished')).toMatchObject([{ status: 'completed' }]);
  expect((await system()).match(/rule-\w/g)).toEqual(['rule-a', 'rule-b']);
});

describe('imports', () => {
  test.each([
    ['See @a.md, (@b.md) and **@c.md**.', ['a.md', 'b.md', 'c.md']],
    ['- @docs/my\\ notes.md#style: yes\n@README?', ['docs/my notes.md', 'README']],
    ['参见@a.md。', ['a.md']],
    ['me@host.md pkg@1.md https://x.dev/@a.md', []],
    ['`@a.md` ``x ` @b.md`` <!-- @c.md --> ` @d.md\n\n`', ['d.md']],
    ['````\n```\n@a.md\n````\n- ~~~sh\n  @b.md\n  ~~~\n@c.md', ['c.md']],
    ['~~~\r\n@a.md\r\n~~~\r\n```\r\n\r\n@b.md\r\n```\r\n@c.md\r\n', ['c.md']],
  ])('in %j they are %j', (text, expected) => {
    expect(referencesIn(text)).toEqual(expected);
  });

  test('each starts from its own file, and is given once', async () => {
    const { system, notices } = await project({
      'CLAUDE.md': 'Read @docs/a.md and @docs/b.md and @package.json.',
      'docs/a.md': 'rule-a @b.md @../README',
      'docs/b.md': 'rule-b',
      README: 'rule-c',
      'package.json': 'rule-d @./gone.md',
    });

    expect((await system()).match(/rule-\w/g)).toEqual(['rule-a', 'rule-b', 'rule-c', 'rule-d']);
    expect(notices()).toEqual([]);
  });

  test('packages, decorators, aliases and people are no missing files', async () => {
    const { system, notices } = await project({
      'AGENTS.md': 'Ask @jo.smith about @types/node, @app.route, @/lib/util.ts and @docs.',
      'docs/a.md': '',
    });
    await system();

    expect(notices()).toEqual([]);
  });

  test.each<[string, Files, RegExp]>([
    ['gone.md', {}, /no such file/],
    ['./docs', { 'docs/a.md': 'unseen' }, /not a file/],
    ['AGENTS.md', {}, /loop/],
    ['../out.md', { '/out.md': 'unseen' }, /outside the project/],
    ['in.md', { 'in.md': '->/out.md', '/out.md': 'unseen' }, /outside the project/],
    ['~/.claude/a.md', { [`${USER}/.claude/a.md`]: 'unseen' }, /outside the project/],
    ['~/.berth/config.json', { [`${HOME}/config.json`]: 'unseen' }, /outside the project/],
    ['~/.berth/sessions/a.md', { [`${HOME}/sessions/a.md`]: 'unseen' }, /a session's/],
    ['private/a.md', { 'private/a.md': 'unseen' }, /deny rule/],
    ['in.md', { 'in.md': '->/project/private/a.md', 'private/a.md': 'unseen' }, /deny rule/],
    ['.env', { '.env': 'unseen' }, /secrets/],
    ['in.md', { 'in.md': '->/project/.env', '.env': 'unseen' }, /secrets/],
    ['deploy', { deploy: '-----BEGIN PRIVATE KEY-----\nunseen' }, /secrets/],
    ['a.bin', { 'a.bin': 'unseen\0' }, /not a text file/],
  ])('@%s with %j costs only itself, and is named once', async (name, files, reason) => {
    const { system, notices } = await project({
      ...files,
      'AGENTS.md': `rule-a @${name} @good.md`,
      'good.md': 'rule-b',
    });
    await system();

    expect((await system()).match(/rule-\w|unseen/g)).toEqual(['rule-a', 'rule-b']);
    expect(notices()).toEqual([expect.stringMatching(reason)]);
  });

  test("the user's files import from their own folder, and any from Berth's home", async () => {
    const { system, notices } = await project({
      [`${USER}/.claude/CLAUDE.md`]: '->/dotfiles/CLAUDE.md',
      '/dotfiles/CLAUDE.md': '@a.md @b.md @~/notes.md',
      [`${USER}/.claude/a.md`]: 'rule-a',
      '/dotfiles/b.md': 'rule-b',
      [`${USER}/notes.md`]: 'rule-x',
      'CLAUDE.local.md': '@~/.berth/mine.md',
      [`${HOME}/mine.md`]: 'rule-c',
    });

    expect((await system()).match(/rule-\w/g)).toEqual(['rule-a', 'rule-b', 'rule-c']);
    expect(notices()).toEqual([expect.stringMatching(/notes\.md .* outside/)]);
  });

  test('their depth and number are bounded', async () => {
    const numbers = Array.from({ length: 101 }, (_, n) => n);
    const many = (text: (n: number) => string) =>
      Object.fromEntries(numbers.map((n) => [`${n}.md`, text(n)]));

    const deep = await project({ ...many((n) => `r- @${n + 1}.md`), 'AGENTS.md': '@0.md' });
    const wide = await project({
      ...many(() => 'r- '),
      'AGENTS.md': `@${numbers.join('.md @')}.md`,
    });

    expect([times(await deep.system(), 'r- '), times(await wide.system(), '\nr-')]).toEqual([
      5, 100,
    ]);
    expect([...deep.notices(), ...wide.notices()].join()).toMatch(/only 5 deep.*only 100 files/);
  });

  test('a long one takes no room from the instruction files', async () => {
    const files = {
      [`${HOME}/AGENTS.md`]: 'rule-a',
      'AGENTS.md': 'b @a.md',
      'a.md': 'x'.repeat(99),
    };
    const { system } = await project(files, {}, { instructionCharacters: 50 });

    expect(await system()).toMatch(/rule-a[^]*\nx{37}\n\[Cut short/);
  });
});

describe('subfolders', () => {
  const FILES = {
    'AGENTS.md': 'rule-top',
    'pkg/AGENTS.md': 'rule-pkg @../AGENTS.md',
    'pkg/web/CLAUDE.md': 'rule-web @../AGENTS.md @style.md',
    'pkg/web/style.md': 'rule-style',
    'pkg/web/a.ts': 'old',
    'pkg/b.ts': '',
    'other/AGENTS.md': 'rule-other',
  };

  const rulesIn = (request: { messages: unknown }) =>
    JSON.stringify(request.messages).match(/rule-\w+/g) ?? [];

  const ALL = ['rule-pkg', 'rule-web', 'rule-style'];

  test('their instructions come once, after the first result, and change nothing before', async () => {
    const { read, core } = await project(FILES);
    const walk = jest.spyOn(core.disk, 'walk');
    const reads = jest.spyOn(core.disk, 'readDocument');

    await read('pkg/web/a.ts', 'pkg/b.ts');
    const last = await read('pkg/web/a.ts');
    const [first, second] = core.model.requests;

    expect([first!, second!, last].map(rulesIn)).toEqual([[], ALL, ALL]);
    expect(last.system).toBe(first!.system);
    expect(last.messages.slice(0, second!.messages.length)).toEqual(second!.messages);
    expect(walk).not.toHaveBeenCalled();
    expect(reads.mock.calls.join()).not.toContain('other');
  });

  test.each([
    ['edit_file', { path: 'pkg/web/a.ts', old_text: 'old', new_text: 'new' }],
    ['write_file', { path: 'pkg/web/new/b.ts', content: '' }],
    ['search', { pattern: 'zzz', path: 'pkg/web' }],
    ['run_command', { command: 'true', cwd: 'pkg/web' }],
    ['read_file', { path: 'link.ts' }],
  ])('%s of %j brings them', async (name, args) => {
    const { chat, script, last } = await project({
      ...FILES,
      'link.ts': '->/project/pkg/web/a.ts',
    });

    script.push(calls(name, args));
    await chat.send('Go.');
    if (chat.all('interaction_asked').length > 0) await chat.choose('allow_once');

    expect(rulesIn(last())).toEqual(ALL);
  });

  test('so does a file that the user attaches', async () => {
    const { chat, last } = await project(FILES);

    await chat.send('', {
      parts: [{ type: 'mention', uri: 'file:///project/pkg/b.ts', text: 'x' }],
    });

    expect(rulesIn(last())).toEqual(['rule-pkg']);
  });

  test('further roots and the rest of the repository count, installed packages do not', async () => {
    const { read } = await project(
      {
        ...FILES,
        '/lib/AGENTS.md': 'rule-lib',
        '/lib/node_modules/x/AGENTS.md': 'rule-stranger',
        '/lib/node_modules/x/a.js': '',
        'pkg/b.ts': '',
      },
      { cwd: '/project/pkg', additionalDirectories: ['/lib'], allow: ['read_file'] },
    );

    const request = await read('/lib/node_modules/x/a.js', '../other/gone.ts', 'b.ts');

    expect(rulesIn(request)).toEqual(['rule-lib', 'rule-other']);
  });

  test('a changed file replaces the old, and a deleted one is withdrawn', async () => {
    const { read, core } = await project(FILES);
    await read('pkg/b.ts');

    core.tree.addFile('/project/pkg/AGENTS.md', 'rule-new');
    expect(rulesIn(await read('pkg/b.ts'))).toEqual(['rule-pkg', 'rule-new']);

    await core.disk.remove('/project/pkg/AGENTS.md');
    await read();
    expect(count(await read(), 'AGENTS.md no longer applies')).toBe(1);
  });

  test.each(['/clear', '/rewind 1', '/compact'])(
    'after %s they are there once',
    async (command) => {
      const { read, chat } = await project(FILES);

      await read();
      await read('pkg/web/a.ts');
      await chat.prompt(command);

      expect(rulesIn(await read())).toEqual(command === '/compact' ? ALL : []);
      expect(rulesIn(await read('pkg/web/a.ts'))).toEqual(ALL);
    },
  );

  test.each(['existing', 'fork'])(
    'a session opened as %s has them, and gets them no more',
    async (kind) => {
      const { read, core, chat, script, last } = await project(FILES);

      await read('pkg/web/a.ts');
      await chat.prompt('/compact');
      core.crash();

      script.push(calls('read_file', { path: 'pkg/web/a.ts' }));
      await (
        await core.open({ target: { kind, sessionId: chat.sessionId } } as never)
      ).prompt('On.');

      expect(rulesIn(last())).toEqual(ALL);
    },
  );

  test('a subagent gets them for itself', async () => {
    const { read, core, script } = await project(FILES);
    await read('pkg/b.ts');

    script.push(calls('delegate', { task: 'Look.' }));
    await read('pkg/b.ts');

    expect(core.model.requests.slice(-3).map(rulesIn)).toEqual([[], ['rule-pkg'], ['rule-pkg']]);
  });

  test('a compaction keeps the latest that fit, and the others come again', async () => {
    const long = (name: string) => `rule-${name} ${'x'.repeat(500)}`;
    const files = { 'a/AGENTS.md': long('a'), 'b/AGENTS.md': long('b') };
    const { read, chat } = await project(files, {}, { instructionCharacters: 1000 });

    await read('a/x', 'b/x');
    await chat.prompt('/compact');

    expect(rulesIn(await read())).toEqual(['rule-b']);
    expect(rulesIn(await read('a/x', 'b/x'))).toEqual(['rule-b', 'rule-a']);
  });
});

describe('skills in use', () => {
  const skill = (body: string) => ({
    '.agents/skills/ship/SKILL.md': `---\ndescription: Ships\n---\n${body}`,
  });

  test.each(['the model', 'the user'])('one chosen by %s outlasts compactions', async (who) => {
    const { read, chat, script } = await project(skill('the-steps'));

    if (who === 'the model') script.push(calls('use_skill', { name: 'ship' }));
    await chat.prompt(who === 'the model' ? 'Ship.' : '/ship');

    for (let round = 0; round < 2; round += 1) {
      await chat.prompt('/compact');
      expect(count(await read(), 'the-steps')).toBe(1);
    }

    await chat.prompt('/clear');
    expect(count(await read(), 'the-steps')).toBe(0);
  });

  test('one that is the running request is there once, with its arguments', async () => {
    const { core, chat, script, last } = await project({
      ...skill('the-steps'),
      big: 'some words\n'.repeat(1500),
    });

    core.model.models = [{ ...SCRIPTED_MODEL, contextWindow: 16_000 }];
    script.push(...[1, 2, 3, 4, 5, 6].map((offset) => calls('read_file', { path: 'big', offset })));
    await chat.prompt('/ship to-staging');

    expect(chat.all('compaction_finished').length).toBeGreaterThan(1);
    expect([count(last(), 'the-steps'), count(last(), 'to-staging')]).toEqual([1, 1]);
  });

  test('one that is too long is cut, and says so', async () => {
    const files = skill(`the-start ${'x'.repeat(2000)} the-end`);
    const { read, chat } = await project(files, {}, { instructionCharacters: 1000 });

    await chat.prompt('/ship');
    await chat.prompt('/compact');

    expect(JSON.stringify(await read())).toMatch(/the-start x+\\n\[Cut short\. Read the skill/);
  });
});

test('the doctor is told which files are in use, and why the others are not', async () => {
  const { core } = await project({
    'AGENTS.md': 'a @a.md @gone.md',
    'a.md': 'b',
    'CLAUDE.md': '->/project/AGENTS.md',
    'CLAUDE.local.md': '',
    '.cursorrules': 'c',
    '.claude/rules/py.md': '---\npaths: "*.py"\n---\nd',
    'pkg/AGENTS.md': 'e',
  });
  const { disk, limits } = core;
  const gate = { hiddenFiles: async () => () => false };
  const instructions = new Instructions({ disk, homes: { home: HOME }, gate, limits });
  const workspace = { cwd: PROJECT, roots: [PROJECT], disk } as unknown as Workspace;

  await instructions.readFor(['/project/pkg/a.ts'], workspace, () => {});
  const files = await instructions.setupFiles(workspace);

  expect(files.map(({ path, unused, note }) => [path.slice(9), unused, note])).toEqual([
    ['.cursorrules', expect.stringContaining('without other instructions'), undefined],
    ['AGENTS.md', undefined, undefined],
    ['a.md', undefined, 'imported by `AGENTS.md`'],
    ['gone.md', 'imported by `AGENTS.md`, but there is no such file.', undefined],
    ['CLAUDE.md', 'it is the same file as AGENTS.md', undefined],
    ['CLAUDE.local.md', 'it is empty', undefined],
    ['.claude/rules/py.md', undefined, 'for `*.py`'],
    ['pkg/AGENTS.md', undefined, 'for its folder'],
  ]);
});
