import { expect, test } from '@jest/globals';
import { MemoryDisk } from '../../../../src/adapters/memory/memory-disk.js';
import { MemoryGrantStore } from '../../../../src/adapters/memory/memory-grant-store.js';
import type { Limits } from '../../../../src/domain/base/limits.js';
import { Briefing, type Situation } from '../../../../src/domain/model/context/briefing.js';
import { PermissionGate } from '../../../../src/domain/permissions/permission-gate.js';
import type { Workspace } from '../../../../src/domain/workspace/workspace.js';
import { ModelSteps, textIn } from '../../../support/model-steps.js';

/** A disk that remembers what was read, and that can refuse. */
class WatchedDisk extends MemoryDisk {
  readonly reads: string[] = [];
  failure?: Error;

  override readDocument(path: string, maxBytes: number) {
    this.reads.push(path);

    return this.failure ? Promise.reject(this.failure) : super.readDocument(path, maxBytes);
  }
}

function setUp(files: Record<string, string> = {}, limits: Partial<Limits> = {}) {
  const steps = new ModelSteps([], {}, limits).store({ type: 'context_cleared' });
  const disk = new WatchedDisk(files);
  const workspace = { cwd: '/repo/app', roots: ['/repo/app'], disk } as unknown as Workspace;
  const rules = { allow: [], deny: ['read_file(.env)'] };
  const gate = new PermissionGate({ rules, grants: new MemoryGrantStore(), home: '/home' });
  const briefing = new Briefing({ ...steps, gate, disk, homes: { home: '/home' } });

  async function update(changes: Partial<Situation> = {}) {
    const { conversation, settings } = steps;
    const situation = { conversation, workspace, settings, extras: [], refresh: true, warn() {} };
    const events = await briefing.update({ ...situation, ...changes });
    steps.store(...events);

    return events;
  }

  return { steps, disk, workspace, update };
}

test('the system prompt holds instructions from home and from the root down to cwd', async () => {
  const { steps, update } = setUp({
    '/AGENTS.md': 'outside',
    '/home/AGENTS.md': 'personal',
    '/repo/.git': 'gitdir',
    '/repo/AGENTS.md': 'general',
    '/repo/app/CLAUDE.md': 'specific',
  });
  await update();

  expect(steps.request.system).toMatch(
    /personal[^]*general[^]*specific[^]*\/repo\/app[^]*2030-01-01/,
  );
  expect(steps.request.system).not.toMatch(/outside/);
  expect(steps.say('Hi.').request.messages).toHaveLength(1);
});

test('outside a repository only cwd counts, and the prompt is short', async () => {
  const { steps, update } = setUp({ '/repo/AGENTS.md': 'above' });
  await update();

  expect(steps.request.system).not.toContain('above');
  expect(steps.request.system.length).toBeLessThan(1500);
});

test('long instructions are cut, the most specific last of all', async () => {
  const files = { '/home/AGENTS.md': 'H'.repeat(500), '/repo/app/AGENTS.md': 'P'.repeat(80) };
  const { steps, update } = setUp(files, { instructionCharacters: 100 });
  await update();

  expect(steps.request.system).toMatch(/\nH{20}\n\[Cut short[^]*\nP{80}\n\n/);
});

test.each([
  ['/elsewhere/notes', /leads out of the project/],
  ['/repo/app/.env', /a deny rule hides it/],
  ['/repo/docs/rules.md', /linked text/],
])('instructions that link to %s give %s', async (target, said) => {
  const { steps, disk, update } = setUp({ '/repo/.git': 'gitdir', [target]: 'linked text' });
  disk.tree.addLink('/repo/app/AGENTS.md', target);
  await update();

  expect(steps.request.system).toMatch(said);
  expect(steps.request.system.includes('linked text')).toBe(target.endsWith('rules.md'));
});

test('a file that cannot be read is named and stops nothing', async () => {
  const { steps, disk, update } = setUp();
  disk.failure = new Error('Permission denied');
  await update();

  expect(steps.request.system).toMatch(/AGENTS\.md[^]*Permission denied/);
});

test('nothing is said twice, and the disk is left alone within a turn', async () => {
  const { disk, update } = setUp({ '/repo/app/AGENTS.md': 'rules' });
  await update();
  expect(await update()).toEqual([]);

  disk.reads.length = 0;
  expect(await update({ refresh: false })).toEqual([]);
  expect(disk.reads).toEqual([]);
});

test('changes are appended and leave the system prompt as it was', async () => {
  const { steps, disk, workspace, update } = setUp({ '/repo/app/AGENTS.md': 'old rules' });
  await update();
  const { system } = steps.request;

  disk.tree.addFile('/repo/app/AGENTS.md', 'new rules');
  steps.settings = { ...steps.settings, mode: 'plan', communicationStyle: 'concise' };
  await steps.clock.advance(24 * 3600 * 1000);
  await update({ workspace: { ...workspace, roots: ['/repo/app', '/lib'] } });

  expect(steps.request.system).toBe(system);
  expect(textIn(steps.request)).toMatch(/new rules.*\/lib.*concise.*Mode: plan.*2030-01-02/);
});

test('an extra that has gone is withdrawn once', async () => {
  const { steps, update } = setUp();
  await update({ extras: [{ topic: 'MCP failures', text: 'db is down' }] });
  expect(steps.request.system).toContain('db is down');

  await update();
  expect(textIn(steps.request)).toContain('MCP failures no longer applies');
  expect(await update()).toEqual([]);
});

test('the current mode outlasts a compaction and a clear', async () => {
  const { steps, update } = setUp();
  await update();
  steps.settings = { ...steps.settings, mode: 'plan' };
  await update();

  steps.store({
    type: 'compaction_finished',
    compactionId: 'c',
    status: 'completed',
    summary: 's',
  });
  expect(textIn(steps.request)).toContain('Mode: plan');

  steps.store({ type: 'context_cleared' });
  await update({ refresh: false });
  expect(steps.request.system).toContain('Mode: plan');
});

test("an editor's prompt is appended, or stands alone with the facts as notes", async () => {
  const { steps, update } = setUp();
  await update({ customPrompt: { mode: 'append', text: 'Rhyme.' }, role: 'You review.' });
  expect(steps.request.system).toMatch(/You are Berth[^]*Rhyme\.[^]*You review\./);

  await update({ customPrompt: { mode: 'override', text: 'Only this.' } });
  expect(steps.request.system).toBe('Only this.');
  expect(textIn(steps.request)).toContain('/repo/app');
});
