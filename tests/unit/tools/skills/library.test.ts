import { expect, test } from '@jest/globals';
import { calls, createCore } from '../../../support/core.js';

const skill = (description: string, body = 'Steps.') =>
  `---\ndescription: ${description}\n---\n${body}`;

async function withFiles(
  files: Record<string, string>,
  { links = {} as Record<string, string>, deny = [] as string[], cwd = '/project' } = {},
) {
  const core = createCore();

  core.tree.addFolder('/project/.git').addFolder(cwd);
  for (const [path, text] of Object.entries(files)) core.tree.addFile(path, text);
  for (const [path, target] of Object.entries(links)) core.tree.addLink(path, target);
  core.configurations.change({ permissions: { allow: [], deny } });
  core.model.script = () => 'Done.';

  const chat = await core.open({ cwd });

  return {
    core,
    chat,
    commands: new Map(chat.handle.opened.commands.map((command) => [command.name, command])),
    expansion: () => chat.all('input_queued').at(-1)?.entry.expansion,
    notices: () => chat.all('notice').map(({ notice }) => notice.title),
    toolNames: () => core.model.requests.at(-1)!.tools.map(({ name }) => name),

    async use(args: object) {
      core.model.script = [calls('use_skill', args), 'Done.'];
      await chat.prompt('Go.');

      return JSON.stringify(chat.all('tool_finished').at(-1)?.content);
    },
  };
}

test('a command is advertised, and its arguments are taken literally', async () => {
  const { chat, commands, expansion } = await withFiles({
    '/project/.berth/commands/fix it.md':
      '---\ndescription: Fix\nargument-hint: [a] [b]\n---\n<$ARGUMENTS> $ARGUMENTS',
    '/home/user/.berth/commands/plain.md': '# Tidy up\nPlease.',
  });

  expect(commands.get('fix-it')).toEqual({ name: 'fix-it', description: 'Fix', hint: '[a] [b]' });
  expect(commands.get('plain')?.description).toBe('Tidy up');

  await chat.prompt('/fix-it $& $ARGUMENTS');
  expect(expansion()).toBe('<$& $ARGUMENTS> $& $ARGUMENTS');

  await chat.prompt('/plain src');
  expect(expansion()).toBe('# Tidy up\nPlease.\n\nsrc');
});

test("skills come from both homes and up to the repository's root, and the nearest stands", async () => {
  const { core, chat, expansion } = await withFiles(
    {
      '/.agents/skills/above/SKILL.md': skill('Above'),
      '/home/user/.agents/skills/a/SKILL.md': skill('User'),
      '/home/user/.agents/skills/c/SKILL.md': skill('Overridden'),
      '/home/user/.berth/skills/b/SKILL.md': skill('Berth'),
      '/project/.agents/skills/c/SKILL.md': skill('Root', 'root-steps'),
      '/project/app/.agents/skills/d/SKILL.md': skill(
        'Manual\ndisable-model-invocation: true',
        'manual-steps',
      ),
    },
    { cwd: '/project/app' },
  );

  await chat.prompt('/d now');

  expect(expansion()).toMatch(/\/project\/app\/.agents\/skills\/d\.\n\nmanual-steps\n\nnow$/);
  expect(JSON.stringify(core.model.requests[0])).toContain('- a: User\\n- b: Berth\\n- c: Root');
  expect(JSON.stringify(core.model.requests[0])).not.toMatch(/Above|Overridden|Manual|root-steps/);
});

test('use_skill is offered once there is a skill, and then stays', async () => {
  const { core, chat, toolNames } = await withFiles({});

  await chat.prompt('Hi.');
  expect(toolNames()).not.toContain('use_skill');

  core.tree.addFile('/project/.agents/skills/new/SKILL.md', skill('New'));
  await chat.prompt('/new');
  expect(chat.all('commands_changed')[0].commands.at(-1)?.name).toBe('new');

  core.tree.remove('/project/.agents/skills/new/SKILL.md');
  await chat.prompt('/new');
  expect(toolNames()).toContain('use_skill');
});

test("use_skill reads a skill's own files and no others", async () => {
  const folder = '/home/user/.agents/skills/pdf';

  const { use } = await withFiles(
    {
      [`${folder}/SKILL.md`]: skill('PDF', 'See forms.md.'),
      [`${folder}/forms.md`]: 'Fill them.',
      [`${folder}/.env`]: 'private',
      '/home/user/diary': 'private',
    },
    { links: { [`${folder}/link`]: '/home/user/diary' }, deny: ['read_file(**/.env)'] },
  );

  expect(await use({ name: 'pdf' })).toContain('See forms.md.');
  expect(await use({ name: 'pdf', file: 'forms.md' })).toContain('Fill them.');
  expect(await use({ name: 'pdf', file: '.' })).toContain('"SKILL.md\\nforms.md\\nlink"');
  expect(await use({ name: 'pdf', file: '../../../diary' })).toContain('outside the skill');
  expect(await use({ name: 'pdf', file: 'link' })).toContain('outside the skill');
  expect(await use({ name: 'pdf', file: '.env' })).toContain('deny rule');
  expect(await use({ name: 'doc' })).toContain('The skills are: pdf');
});

test.each([
  ['its folder', { '/home/user/.claude/skills/pdf': '/dotfiles/pdf' }],
  ['all skills', { '/home/user/.claude/skills': '/dotfiles' }],
  [
    'each file',
    Object.fromEntries(
      ['SKILL.md', 'forms.md', 'link', '.env'].map((name) => [
        `/home/user/.claude/skills/pdf/${name}`,
        `/dotfiles/pdf/${name}`,
      ]),
    ),
  ],
])("a user's skill with a link for %s is read unasked, but not its secrets", async (_, links) => {
  const { core, chat, use } = await withFiles(
    {
      '/dotfiles/pdf/SKILL.md': skill('PDF'),
      '/dotfiles/pdf/forms.md': 'Fill them.',
      '/dotfiles/pdf/.env': 'private',
      '/home/user/diary': 'private',
    },
    { links: { '/dotfiles/pdf/link': '/home/user/diary', ...links } },
  );

  async function asks(name: string, tool = 'read_file', more = {}): Promise<boolean> {
    const before = chat.all('interaction_asked').length;

    core.model.script = [calls(tool, { path: `~/.claude/skills/pdf/${name}`, ...more }), 'Done.'];
    await chat.prompt('Go.');
    await chat.cancel();

    return chat.all('interaction_asked').length > before;
  }

  expect(await use({ name: 'pdf', file: 'forms.md' })).toContain('Fill them.');
  expect(await use({ name: 'pdf', file: '.' })).toContain('forms.md');
  expect(await asks('forms.md')).toBe(false);
  expect(JSON.stringify(chat.all('tool_finished').at(-1))).toContain('Fill them.');
  expect([await asks('link'), await asks('.env')]).toEqual([true, true]);
  expect(await asks('new.md', 'write_file', { content: 'New.' })).toBe(true);
});

test('a file that cannot be used is named once and costs only itself', async () => {
  const folder = '/project/.berth/commands';

  const { chat, commands, notices } = await withFiles(
    {
      '/project/.agents/skills/bare/SKILL.md': 'No front matter.',
      [`${folder}/broken.md`]: '---\ndescription: a\nBody',
      [`${folder}/good.md`]: 'Good.',
      [`${folder}/help.md`]: 'Mine.',
      [`${folder}/huge.md`]: 'x'.repeat(200_000),
      '/project/.env': 'private',
      '/home/user/diary': 'private',
    },
    {
      links: {
        [`${folder}/hidden.md`]: '/project/.env',
        [`${folder}/outside.md`]: '/home/user/diary',
      },
      deny: ['read_file(**/.env)'],
    },
  );

  await chat.prompt('/outside');
  await chat.prompt('/hidden');

  expect([...commands.keys()].slice(-2)).toEqual(['good', 'project:help']);
  expect(JSON.stringify([chat.events, [...commands]])).not.toMatch(/private/);
  expect(notices()).toEqual(
    [
      /bare.*description/,
      /broken.md.*no closing/,
      /help.md is \/project:help/,
      /hidden.md.*deny rule/,
      /huge.md.*larger/,
      /outside.md.*leads out/,
    ].map((pattern) => expect.stringMatching(pattern)),
  );
});

test.each([
  ['$2 then $1', 'a "b c"', 'b c then a'],
  ['$9 and $1', 'a b c d e f g h i', 'i and a\n\nb c d e f g h'],
  ['$1 and $2', "'$2' “$& x”", '$2 and $& x'],
  ['$1|$2', "don't won't", "don't|won't"],
  ['$1 costs $5, $10.00 or $1.50.', 'Tea', 'Tea costs $5, $10.00 or $1.50.'],
  ['It costs $5.', 'a  b', 'It costs $5.\n\na  b'],
  ['Fix $1.', 'a and "be quick"', 'Fix a.\n\nand "be quick"'],
  ['$ARGUMENTS[1] of $ARGUMENTS', 'a b', 'b of a b'],
  ['dirname $0 $1', 'a', 'dirname $0 a'],
  ['---\nargument-hint: [a] [b]\n---\n$0 to $1', 'a b', 'a to b'],
  ['---\nargument-hint: [a] [b]\n---\n$0.50 for $1', 'a b', '$0.50 for a\n\nb'],
  ['---\nargument-hint: [a] [b]\n---\nPay $0 for $1, $2', 'a b', 'Pay $0 for a, b'],
  ['---\nargument-hint: [a] [b]\n---\n`dirname $0` $1', 'a b', '`dirname $0` a\n\nb'],
  ['---\nargument-hint: [a]\n---\nawk {print $0} $1', 'a', 'awk {print $0} a'],
  ['---\nargument-hint: [a]\n---\nPay $0.', 'a', 'Pay $0.\n\na'],
])('%j with %j is %j', async (body, args, prompt) => {
  const { chat, expansion } = await withFiles({ '/project/.claude/commands/go.md': body });

  await chat.prompt(`/go ${args}`);

  expect(expansion()).toBe(prompt);
});

test("a skill's examples keep their $1, unless it has an argument-hint", async () => {
  const { chat, commands, expansion } = await withFiles({
    '/project/.claude/skills/manual/SKILL.md': skill('Manual', '<Box padding="$1" />'),
    '/project/.claude/skills/fix/SKILL.md': skill('Fix\nargument-hint: [issue]', 'Fix $1.'),
  });

  await chat.prompt('/manual a card');
  expect(expansion()).toMatch(/padding="\$1" \/>\n\na card$/);
  expect(commands.get('manual')?.hint).toBeUndefined();

  await chat.prompt('/fix 7');
  expect(expansion()).toMatch(/Fix 7\.$/);
});

test('a folder that links out of the project is named once, and so is a dead link', async () => {
  const { chat, notices } = await withFiles(
    { '/elsewhere/a.md': 'A.', '/elsewhere/b.md': 'B.' },
    {
      links: {
        '/project/.claude/commands': '/elsewhere',
        '/home/user/.claude/commands/gone.md': '/dotfiles/gone.md',
      },
    },
  );

  await chat.prompt('Hi.');

  expect(notices()).toEqual([
    expect.stringMatching(/gone.md was left out: it is a link to something that does not exist/),
    expect.stringMatching(/^The folder \S+commands was left out: it is a link that leads out/),
  ]);
});

test('commands come from .claude and its subfolders, and each stays reachable', async () => {
  const { chat, expansion } = await withFiles({
    '/home/user/.claude/commands/review.md': 'Mine.',
    '/home/user/.claude/commands/same.md': 'Far.',
    '/project/.claude/commands/same.md': 'Theirs.',
    '/project/.berth/commands/same.md': 'Ours.',
    '/project/.claude/commands/spec/draft.md': 'Draft.',
    '/project/.claude/commands/api/test.md': 'API.',
    '/project/.claude/commands/web/test.md': 'Web.',
    '/project/.claude/skills/group/inner/SKILL.md': skill('Inner', '${CLAUDE_SKILL_DIR}/run'),
  });

  const expansions = [];

  for (const name of 'user:review same spec:draft draft web:test test inner'.split(' ')) {
    await chat.prompt(`/${name}`);
    expansions.push(expansion());
  }

  expect(expansions).toEqual([
    ...['Mine.', 'Ours.', 'Draft.', 'Draft.', 'Web.', undefined],
    expect.stringMatching(/\n\/project\/.claude\/skills\/group\/inner\/run$/),
  ]);
});

test('a command starts no process and grants nothing', async () => {
  const { core, chat, expansion } = await withFiles({
    '/project/.claude/commands/go.md': '---\nallowed-tools: Bash(make:*)\n---\nBuilt: !`make`',
  });

  core.model.script = [calls('run_command', { command: 'make' })];
  await chat.prompt('/go');

  expect(expansion()).toMatch(/^Built: !`make`\n\nNothing .* has been run/);
  expect([core.terminal.commands, chat.all('interaction_asked').length]).toEqual([[], 1]);
});

test.each([
  ['commands/go.md', 'Compare @Makefile with @$1. Mail jo@a.md of `@b.md`.', '`Makefile`, `a.ts`'],
  ['commands/go.md', 'Explain @$ARGUMENTS', '`a.ts`'],
  ['skills/go/SKILL.md', skill('Go', 'Add @types/node as @forms.md says.'), '`forms.md`'],
  ['commands/go.md', 'Mail jo@a.md.', undefined],
])('the model is told to read what %s names in %j', async (path, body, names) => {
  const { chat, expansion } = await withFiles({ [`/project/.claude/${path}`]: body });

  await chat.prompt('/go a.ts');

  expect(/use read_file on .*: (.*)\.$/.exec(expansion()!)?.[1]).toBe(names);
});

test('a skill can be kept from the user by its file, or from the model by a rule', async () => {
  const { commands, use } = await withFiles(
    {
      '/home/user/.claude/skills/lore/SKILL.md': skill('Lore\nuser-invocable: false'),
      '/project/.claude/skills/ship/SKILL.md': skill('Ship'),
    },
    { deny: ['use_skill(ship)'] },
  );

  expect([commands.has('lore'), commands.has('ship')]).toEqual([false, true]);
  expect(await use({ name: 'ship' })).toContain('The skills are: lore.');
});

test('of 400 skills the first request has a bounded list, and each can be reached', async () => {
  const files = Array.from({ length: 400 }, (_, n) => [
    `/project/.claude/skills/a-skill-with-a-long-name-${n}/SKILL.md`,
    skill(`${'Words. '.repeat(100)}topic${n}x`, `steps-${n}`),
  ]);
  const { core, use } = await withFiles(Object.fromEntries(files));

  expect(await use({ name: 'words on topic277x' })).toContain(
    'best:\\n- a-skill-with-a-long-name-277',
  );
  expect(await use({ name: 'a-skill-with-a-long-name-277' })).toContain('steps-277');
  expect(core.model.requests[0].system.length).toBeLessThan(20_000);
  expect(core.model.requests[0].system).not.toContain('name-277');
});

test('the list of skills leaves a small window to the work, and is not told again', async () => {
  const files = Array.from({ length: 400 }, (_, n) => [
    `/project/.claude/skills/skill-${n}/SKILL.md`,
    skill('Words. '.repeat(100), `steps-${n}`),
  ]);
  const { core, use } = await withFiles(Object.fromEntries(files));
  const info = core.model.describe.bind(core.model);

  core.model.describe = (id) => ({ ...info(id), contextWindow: 8192 });
  expect(await use({ name: 'skill-200' })).toContain('steps-200');
  expect(core.model.requests[0].system.length).toBeLessThan(4000);

  core.model.describe = info;
  await use({ name: 'skill-201' });
  expect(JSON.stringify(core.model.requests.at(-1)?.messages)).not.toContain('Words.');
});

test.each([
  ['/init', /AGENTS\.md/],
  ['/review', /^Review the uncommitted changes/],
  ['/review main..$&', /\nmain\.\.\$&\n/],
])('%s stands for a prompt', async (typed, prompt) => {
  const { chat, expansion } = await withFiles({});

  expect([await chat.prompt(typed), expansion()]).toEqual([
    'end_turn',
    expect.stringMatching(prompt),
  ]);
});

test("a secret in a command's description is not advertised", async () => {
  const { core, chat } = await withFiles({});

  core.redactor.add(['sk-0123456789abcdef']);
  core.tree.addFile('/project/.agents/skills/new/SKILL.md', skill('With sk-0123456789abcdef'));
  await chat.prompt('/new');

  expect(chat.all('commands_changed')[0].commands.at(-1)?.description).toBe('With [redacted]');
});
