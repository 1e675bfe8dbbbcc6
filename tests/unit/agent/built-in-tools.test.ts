import { expect, test } from '@jest/globals';
import { MemoryWeb } from '../../../src/adapters/memory/memory-web.js';
import { BUILT_IN_TOOL_NAMES } from '../../../src/domain/agent/built-in-tools.js';
import { createCore, PROJECT } from '../../support/core.js';

test('the names that rules are held against are those that a model is offered', async () => {
  const core = createCore();

  Object.assign(core.adapters, { webFor: () => new MemoryWeb() });
  core.tree.addFile(`${PROJECT}/.agents/skills/a/SKILL.md`, '---\ndescription: A.\n---\nSteps.');
  core.model.script = () => 'Done.';

  const chat = await core.open();

  await chat.prompt('Hi.');
  await chat.handle.configure('mode', 'plan');
  await chat.prompt('Plan.');

  const offered = core.model.requests.flatMap(({ tools }) => tools.map(({ name }) => name));

  expect(new Set(offered)).toEqual(new Set(BUILT_IN_TOOL_NAMES));
});
