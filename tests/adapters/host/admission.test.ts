import { describe, expect, test } from '@jest/globals';
import { PROJECT } from '../../support/core.js';
import { createMemoryHost } from './memory-host.js';
import type { Frame } from './network.js';

const isStart = ({ method, isResponse }: Frame) => method === 'session/submit' && !isResponse;
const isAdmission = ({ method, isResponse }: Frame) => method === 'session/submit' && isResponse;

describe('a start whose answer is lost', () => {
  test.each(['drop', 'cut'] as const)('is asked about and never resent (%s)', async (fate) => {
    const { model, network, openClient, clock } = createMemoryHost();
    const editor = await openClient();
    await openClient(editor.sessionId);

    model.script = ['Once.'];
    network.once(fate, isAdmission);

    const outcome = editor.prompt();
    await clock.advance(11_000);

    expect(await outcome).toBe('end_turn');
    expect(editor.screen.text()).toBe('Once.');
    expect(network.requests('session/submit')).toHaveLength(1);
    expect(network.requests('input/query')).toHaveLength(1);
    expect(model.requests).toHaveLength(1);
  });

  test('fails as not admitted if the host never had it, and the next one works', async () => {
    const { model, network, openClient } = createMemoryHost();
    const editor = await openClient();

    model.script = ['Second.'];
    network.once('cut', isStart);

    expect(await editor.prompt('Plums')).toBe('not_admitted');
    expect(await editor.prompt('Again')).toBe('end_turn');
    expect(JSON.stringify(model.requests)).not.toContain('Plums');
  });

  test('has an unknown outcome after five unanswered queries of a second each', async () => {
    const { network, openClient, clock } = createMemoryHost();
    const editor = await openClient();
    let outcome: string | undefined;

    network.fate = () => 'drop';
    void editor.prompt().then((answer) => (outcome = answer));

    await clock.advance(14_999);
    expect(outcome).toBeUndefined();

    await clock.advance(1);
    expect(outcome).toBe('outcome_unknown');
    expect(network.requests('input/query')).toHaveLength(5);
    expect(network.requests('session/submit')).toHaveLength(1);
  });

  test('is still answered as cancelled on a cancel', async () => {
    const { network, openClient, clock } = createMemoryHost();
    const editor = await openClient();

    network.fate = () => 'drop';

    const outcome = editor.prompt();
    await clock.advance(100);
    editor.cancel();
    await clock.advance(2000);

    expect(await outcome).toBe('cancelled');
  });

  test("hides none of the others' turns after it was cancelled", async () => {
    const { model, network, openClient, clock } = createMemoryHost();
    const editor = await openClient();

    network.fate = () => 'drop';
    void editor.prompt();
    await clock.advance(100);
    editor.cancel();
    await clock.advance(2000);

    network.fate = () => undefined;
    await clock.advance(20_000);

    const other = await openClient(editor.sessionId);

    model.script = ['Theirs.'];
    await other.prompt();
    await clock.settle();

    expect(editor.screen.text()).toBe('Theirs.');
  });
});

test('a stop that never reaches the host is logged, and its prompt is cancelled', async () => {
  const { model, network, openClient, clock } = createMemoryHost();
  const editor = await openClient();

  model.script = [[{ hang: true }]];
  const outcome = editor.prompt();
  await clock.settle();

  network.fate = ({ method }) => (method === 'session/stop' ? 'cut' : undefined);
  editor.cancel();
  await clock.advance(2000);

  expect(await outcome).toBe('cancelled');
  expect(JSON.stringify(editor.logger)).toMatch(/Could not stop a turn.*connection.*was lost/);
});

describe('a linked file', () => {
  const link = [{ type: 'link' as const, uri: `file://${PROJECT}/a.txt`, name: 'a.txt' }];

  async function withFile() {
    const fakes = createMemoryHost();
    const { signal } = new AbortController();

    await fakes.filesFor(fakes.limits).write(`${PROJECT}/a.txt`, 'plums\n', signal);
    fakes.model.script = ['Read.'];

    return { ...fakes, editor: await fakes.openClient() };
  }

  test('is uploaded before the start, which only names it', async () => {
    const { editor, network, model } = await withFile();

    expect(await editor.prompt(link)).toBe('end_turn');
    expect(network.requests('session/upload')[0]!.text).toContain('plums');
    expect(network.requests('session/submit')[0]!.text).not.toContain('plums');
    expect(JSON.stringify(model.requests)).toContain('plums');
  });

  test('starts no turn if the prompt is cancelled during its upload', async () => {
    const { editor, network, settle } = await withFile();

    network.once('drop', ({ method, isResponse }) => method === 'session/upload' && isResponse);

    const outcome = editor.prompt(link);
    await settle();
    editor.cancel();

    expect(await outcome).toBe('cancelled');
    await settle();
    expect(network.requests('session/submit')).toEqual([]);
  });
});
