import { describe, expect, test } from '@jest/globals';
import { MemoryWeb } from '../../../../src/adapters/memory/memory-web.js';
import type { Limits } from '../../../../src/domain/base/limits.js';
import { fetchUrlTool } from '../../../../src/domain/tools/fetch-url.js';
import type { Workspace } from '../../../../src/domain/workspace/workspace.js';
import { callTool } from '../../../support/call-tool.js';
import { commandTools } from '../../../support/command-tools.js';
import { createCore } from '../../../support/core.js';
import {
  endOf,
  letters,
  lookAt,
  testAmount,
  testTime,
  times,
} from '../../../support/limit-tests.js';

const WAIT = { command: 'wait' };

/** The command `wait` runs until it is stopped. */
function shell(limits: Limits) {
  const tools = commandTools({ limits });

  tools.terminal.on('wait', () => {});

  return tools;
}

describe('commands', () => {
  function kills(limits: Limits, input: object) {
    const { run, clock, terminal } = shell(limits);

    void run(input);

    return { clock, look: () => terminal.commands[0].kills };
  }

  testTime('commandSeconds', 7, [0, 1], (limits) => kills(limits, WAIT));

  test('the model is told the commandSeconds that holds', async () => {
    const core = createCore({ commandSeconds: 7 });

    await (await core.open()).send('Hi.');
    const tool = core.model.requests[0].tools.find(({ name }) => name === 'run_command');

    expect(tool?.description).toContain('after 7 s');
  });

  testTime('longestCommandSeconds', 7, [0, 1], (limits) =>
    kills(limits, { ...WAIT, timeout_seconds: 8 }),
  );

  testTime('commandStopSeconds', 7, ['waiting', 'done'], async (limits) => {
    const { run, clock, terminal } = shell(limits);

    terminal.hang('kill');
    const look = lookAt(run({ ...WAIT, timeout_seconds: 1 }));
    await clock.advance(1000);

    return { clock, look };
  });

  testAmount('commandBytes', 90, ['done', /longer than 90 bytes/], (bytes, limits) =>
    endOf(shell(limits).run({ command: `€${letters(bytes - 3)}` })),
  );

  testAmount('commandOutputCharacters', 90, [/^x{90}\n/, /1 of 91/], async (length, limits) => {
    const { run, terminal } = shell(limits);

    terminal.on('print', { output: letters(length) });

    return (await run({ command: 'print' })).content;
  });
});

describe('live output', () => {
  /** Prints once a second, and tells how much of the last print the card does not get. */
  async function leftOut(limits: Limits, lengths: number[]) {
    const { run, clock, terminal, shown } = shell(limits);

    void run(WAIT);

    for (const length of lengths) {
      await clock.advance(1000);
      terminal.commands[0].print(letters(length));
    }

    return lengths.at(-1)! - shown.at(-1)!.output!.text.length;
  }

  testAmount('liveOutputBurstCharacters', 90, [0, 1], (length, limits) =>
    leftOut(limits, [length]),
  );

  testAmount('liveOutputCharactersPerSecond', 90, [0, 1], (length, limits) =>
    leftOut(limits, [limits.liveOutputBurstCharacters, length]),
  );
});

describe('background commands', () => {
  testAmount('backgroundCommands', 3, ['done', /3 background/], async (count, limits) => {
    const { run } = shell(limits);

    for (let started = 1; started < count; started++) await run({ ...WAIT, background: true });

    return endOf(run({ ...WAIT, background: true }));
  });

  testAmount('finishedBackgroundCommands', 3, ['done', /cmd_1/], async (count, limits) => {
    const { run, read, clock } = shell(limits);

    for (let started = 0; started < count; started++) {
      await run({ command: 'true', background: true });
      await clock.settle();
    }

    return endOf(read({ id: 'cmd_1' }));
  });

  testTime('outputWaitSeconds', 7, ['waiting', 'done'], async (limits) => {
    const { run, read, clock } = shell(limits);

    await run({ ...WAIT, background: true });

    return { clock, look: lookAt(read({ id: 'cmd_1' })) };
  });
});

describe('fetches', () => {
  const address = (hop: number) => `https://a.test/${hop}`;
  const fetchFrom = (web: MemoryWeb, limits: Limits) =>
    callTool(fetchUrlTool(web), { url: address(0) }, { workspace: {} as Workspace, limits });

  testAmount('fetchRedirects', 3, ['done', /more than 3 times/], (redirects, limits) => {
    const web = new MemoryWeb().page(address(redirects), 'Here.');

    times(redirects, (hop) => web.redirect(address(hop), address(hop + 1)));

    return endOf(fetchFrom(web, limits));
  });
});
