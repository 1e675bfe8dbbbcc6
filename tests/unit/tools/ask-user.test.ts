import { expect, test } from '@jest/globals';
import { askUserTool } from '../../../src/domain/tools/ask-user.js';
import type { ToolContext } from '../../../src/domain/tools/tool.js';
import { callTool } from '../../support/call-tool.js';
import { memoryFixture } from '../../support/file-fixture.js';

const questions = [
  { question: 'Which database?', options: ['Postgres', 'SQLite'] },
  { question: 'Which tests?', options: ['unit', 'e2e'], multiple: true },
];

const askWith = (ask: ToolContext['ask']) =>
  callTool(askUserTool, { questions }, { workspace: memoryFixture().workspace, ask });

test('each question comes back with what was chosen', async () => {
  const values = { question_1: 'SQLite', question_2: ['unit', 'e2e'] };

  const { content } = await askWith(async () => ({ type: 'answered', values }));

  expect(content).toBe('Which database? → SQLite\nWhich tests? → unit, e2e');
});

test('a dismissed question fails, with advice for the model alone', async () => {
  await expect(askWith(async () => ({ type: 'cancelled' }))).rejects.toMatchObject({
    fact: 'The user did not answer.',
    message: expect.stringContaining('Do not assume a choice'),
  });
});
