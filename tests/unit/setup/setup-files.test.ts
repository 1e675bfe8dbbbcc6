import { expect, test } from '@jest/globals';
import { createCore } from '../../support/core.js';

const described = (matter = '') => `---\ndescription: A.\n${matter}\n---\nSteps.`;

/** What `/doctor` says of a project whose `.claude` holds these. */
async function report(files: Record<string, string>, links: Record<string, string> = {}) {
  const core = createCore();
  const machine = { environment: {}, serversOf: async () => [], missingPrograms: async () => [] };

  Object.assign(core.adapters, { doctorFor: async () => ({ clock: core.clock, machine }) });
  core.configurations.change({ settingsFiles: [{ path: '/project/.claude/settings.json' }] });
  core.model.script = () => 'Done.';

  for (const [name, text] of Object.entries(files)) {
    core.tree.addFile(`/project/.claude/${name}`, text);
  }

  for (const [name, target] of Object.entries(links)) {
    core.tree.addLink(`/project/.claude/${name}`, target);
  }

  core.tree.addFile('/home/user/.claude/commands/a.md', 'Mine.');
  core.tree.addFile('/outside/private.md', 'Private.');

  const chat = await core.open();

  await chat.prompt('/doctor');

  return /Files in use:[^"]*/.exec(JSON.stringify(chat.events))![0].split(/(?:\\n)+/);
}

test('/doctor accounts for every file in .claude', async () => {
  const lines = await report(
    {
      'settings.json': '{}',
      'commands/a.md': described('allowed-tools: Bash') + ' !`ls`',
      'commands/b.txt': 'B.',
      'commands/c.md': '',
      'commands/1/2/3/4/deep.md': 'Deep.',
      'skills/a/SKILL.md': described(),
      'skills/a/more/one.md': '',
      'agents/a.md': described('tools: Raed'),
      'agents/README.md': 'About.',
      'hooks/a.sh': '',
      'hooks/b.sh': '',
    },
    { 'commands/out': '/outside' },
  );

  expect(lines).toEqual([
    'Files in use:',
    '- Command `.claude/commands/a.md`: `allowed-tools` grants nothing; its `!` commands are left to the model to run',
    '- Skill `.claude/skills/a/SKILL.md`: with 1 file beside it; a command has its name, so it is for the model only',
    '- Subagent `.claude/agents/a.md`: Berth knows no tool `Raed`',
    '- Settings `.claude/settings.json`',
    'Found, and not in use:',
    '- Command `/home/user/.claude/commands/a.md`: `.claude/commands/a.md` has the same name',
    '- Command `.claude/commands/b.txt`: it is no `.md` file',
    '- Command `.claude/commands/c.md`: it holds no prompt.',
    '- Command `.claude/commands/out`: it is a link that leads out of the project.',
    '- Command `.claude/commands/1/2/3/4`: it lies too many folders deep',
    '- Subagent `.claude/agents/README.md`: it is no subagent',
    '- Other `.claude/hooks`: Berth does not read it (2 files)',
  ]);
});

test('many files that are alike share a line', async () => {
  const files = Array.from({ length: 50 }, (_, n) => [`agents/a${n}.md`, described()]);
  const lines = await report(Object.fromEntries(files));

  expect(lines.filter((line) => line.startsWith('- Subagent'))).toEqual([
    expect.stringMatching(/^- Subagent \(50 in `.claude\/agents`\) `a0.md`, .*`a49.md`/),
  ]);
});
