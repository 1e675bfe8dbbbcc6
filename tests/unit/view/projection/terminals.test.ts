import { describe, expect, test } from '@jest/globals';
import { fence } from '../../../../src/domain/base/text/format.js';
import {
  called,
  finished,
  output,
  presenting,
  preview,
  progress,
  requested,
} from '../../../support/presenting.js';

describe('terminals', () => {
  const command = called('c1', { command: { cwd: '/w' } });
  const exit = { code: 7, signal: null };

  test("the editor's own is embedded at once, and stays in place of the text", async () => {
    const { feed, show, clock, card } = presenting({ terminal: true, displayTerminal: true });
    await feed(command, progress({ terminalId: 't' }));
    await clock.settle();
    expect(card().content).toEqual([{ type: 'terminal', terminalId: 't' }]);

    await show(output(0, 'a'), finished('a', { exit }));
    expect(card()).toMatchObject({
      content: [{ type: 'terminal', terminalId: 't' }],
      terminal: '',
    });
  });

  test.each([
    [false, 'npm test'],
    [true, 'npm test  # in the sandbox'],
  ])('its heading follows it, and says if it is confined (%s)', async (isConfined, title) => {
    const { show, sink } = presenting({ terminal: true });
    await show(command, progress({ terminalId: 't', isConfined }));

    expect(sink.ofType('card_changed')).toMatchObject([
      { content: [{ type: 'terminal' }] },
      { header: { title } },
    ]);
  });

  test.each([
    ['completed', 0, 'npm test'],
    ['failed', 2, 'npm test  # failed with exit code 2'],
  ] as const)('a replay has none, so the title says if it has %s', async (status, code, title) => {
    const { replay, card } = presenting({ terminal: true, displayTerminal: true });
    await replay([command, finished('a', { status, exit: { code, signal: null } })]);

    expect(card()).toMatchObject({ status, header: { title } });
  });

  test("another editor's is not embedded", async () => {
    const { show, card } = presenting();
    await show(command, progress({ terminalId: 't' }), output(0, 'a'));

    expect(card().content).toEqual([{ type: 'markdown', text: fence('a') }]);
  });

  test('a display terminal comes with the card, and is fed each character once', async () => {
    const { show, card, sink } = presenting({ displayTerminal: true });
    for (const event of [preview('{'), command, output(0, 'a\ud83d'), output(1, '\ude00')])
      await show(event);
    await show(finished('a😀', { exit }));

    expect(card()).toMatchObject({
      displayTerminal: { cwd: '/w' },
      terminal: 'a😀',
      terminalExit: exit,
      text: '',
    });
    expect(
      sink.ofType('card_changed').every((it) => it.terminalOutput?.isWellFormed() ?? true),
    ).toBe(true);
  });

  test('it comes back after a request has taken its place', async () => {
    const { show, sink } = presenting({ displayTerminal: true });
    await show(command, requested('c1', [{ type: 'text', text: 'ls' }]));
    await show(progress({ running: true }));

    expect(sink.ofType('card_changed')).toMatchObject([{ content: [{ type: 'terminal' }] }]);
  });

  test('a flood is thinned out, keeping its end', async () => {
    const { show, card } = presenting({ displayTerminal: true });
    await show(command);
    for (let index = 0; index < 50; index += 1)
      await show(output(index, `${'x'.repeat(100_000)}${index}`));

    expect(card().terminal.length).toBeLessThan(300_000);
    expect(card().terminal).toMatch(/characters cut …\]\nx+49$/);
  });

  test('a command that never ran shows why', async () => {
    const { show, card } = presenting({ displayTerminal: true });
    await show(command, finished('Rejected', { status: 'failed' }));

    expect(card()).toMatchObject({
      text: expect.stringContaining('Rejected'),
      terminalExit: { code: null },
    });
  });
});
