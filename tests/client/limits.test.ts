import { Readable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import type { ClientApp } from '@agentclientprotocol/sdk/unstable';
import { afterEach, describe } from '@jest/globals';
import { HistoryFile } from '../../src/adapters/local/store/history-file.js';
import { FakeClock } from '../../src/adapters/memory/fake-clock.js';
import { AgentConnection } from '../../src/client/agent/agent-connection.js';
import { requireSignIn } from '../../src/client/ask/sign-in.js';
import { findCommand } from '../../src/client/chat/chat-commands.js';
import { ProjectFiles } from '../../src/client/chat/terminal/project-files.js';
import { readPiped } from '../../src/client/piped-input.js';
import { ServedTerminals } from '../../src/client/serve/served-terminals.js';
import { AgentSession } from '../../src/client/session/agent-session.js';
import { SessionCatalog } from '../../src/client/session/session-catalog.js';
import { noColour } from '../../src/client/view/layout.js';
import { KIB, MIB } from '../../src/domain/base/limits.js';
import { Redactor } from '../../src/domain/base/text/redactor.js';
import type { CommandRequest, RunningCommand } from '../../src/ports/terminal.js';
import type { Json } from '../support/editor.js';
import {
  endOf,
  forever,
  letters,
  lookAt,
  testAmount,
  testTime,
  times,
} from '../support/limit-tests.js';
import { scratchFolders } from '../support/scratch-folder.js';
import { until } from '../support/trial.js';
import { historyIn } from './support/history.js';

const { signal } = new AbortController();

describe('an agent that starts', () => {
  let stop: () => Promise<void>;

  function start(command: string) {
    const clock = new FakeClock();
    const environment = { PATH: '/usr/bin:/bin' };
    const launch = { label: 'It', command, args: [], shell: true, environment };
    const connection = new AgentConnection(launch, { serve() {} } as Json, clock);

    stop = async () => {
      const closing = lookAt(connection.close());

      while (closing() === 'waiting') await Promise.all([clock.advance(1000), sleep(1)]);
    };

    return { clock, connection, greet: () => lookAt(connection.initialize({}, '1')) };
  }

  afterEach(() => stop());

  testTime('agentStartSeconds', 120, ['waiting', /did not answer/], () => {
    const { clock, greet } = start('sleep 600');

    return { clock, look: greet() };
  });

  testTime('noisyAgentStartSeconds', 10, ['waiting', /printed "Welcome"/], async () => {
    const { clock, greet } = start('echo Welcome; sleep 600');
    const look = greet();

    await until(() => clock.pendingTimers === 2);

    return { clock, look };
  });

  testAmount('agentErrorCharacters', 2 * KIB, [/ #x+$/, / x+$/], async (length) => {
    const { connection } = start(`printf '#${letters(length - 1)}' >&2`);

    return (await connection.lost).message;
  });
});

describe('an agent that does not answer', () => {
  const connection = {
    authMethods: [{ id: 'browser', name: 'Browser' }],
    request: forever,
    cancel() {},
  } as unknown as AgentConnection;

  testTime('agentStopSeconds', 5, ['waiting', 'done'], () => {
    const clock = new FakeClock();
    const session = new AgentSession(connection, clock, 's');
    const look = lookAt(session.prompt([]));

    session.cancel();

    return { clock, look };
  });

  testTime('commandListSeconds', 2, ['waiting', 'done'], () => {
    const clock = new FakeClock();
    const context: Json = {
      setup: { services: { clock } },
      conversation: { session: new AgentSession(connection, clock, 's') },
      console: { isInteractive: false, display: { width: 80, paint: noColour } },
      transcript: { block() {} },
    };

    return { clock, look: lookAt(Promise.resolve(findCommand('help')!.run(context, ''))) };
  });

  testTime('unattendedSignInSeconds', 30, ['waiting', /not completed in time/], () => {
    const clock = new FakeClock();

    return { clock, look: lookAt(requireSignIn(connection, undefined, clock, signal)) };
  });
});

describe('sizes', () => {
  testAmount('inputBytes', 8 * MIB, ['done', /over 8 MiB/], (bytes) => {
    const input = Readable.from([Buffer.from(letters(bytes))]);

    return endOf(
      readPiped(
        input,
        { clock: new FakeClock(), decode: (bytes) => ({ text: String(bytes) }) },
        { seconds: 1, goesOnWaiting: () => true, signal },
      ),
    );
  });

  testAmount('terminalBytes', 4 * MIB, [false, true], async (bytes) => {
    const handlers: Json = {};
    const app = { onRequest: (method: string, handler: Json) => (handlers[method] = handler) };

    async function start({ onOutput }: CommandRequest) {
      onOutput(`€${letters(bytes - 3)}`, false);

      return { exited: forever() } as unknown as RunningCommand;
    }

    const services: Json = { terminal: () => ({ start }), redactor: new Redactor() };
    new ServedTerminals(services, '/', { append() {}, exit() {} }).serve(app as ClientApp);
    const params = await handlers['terminal/create']({ params: { command: 'print' }, signal });

    return handlers['terminal/output']({ params }).truncated;
  });

  testAmount('mentionedPaths', 100_000, [['last'], []], async (count) => {
    async function* walk() {
      yield [...times(count - 1, (index) => `/${index}`), '/last'];
    }

    const files = new ProjectFiles('/', { walk, clock: new FakeClock() }, signal);

    files.refresh();
    for await (const paths of files.find('last', signal)) return paths;
  });

  testAmount('listedSessions', 500, [500, 500], async (count) => {
    const connection = {
      capabilities: { sessionCapabilities: { list: {} } },
      request: async () => ({ sessions: times(count, (id) => ({ sessionId: `${id}` })) }),
    } as unknown as AgentConnection;

    return (await new SessionCatalog(connection, { cwd: '/' }, []).list()).length;
  });
});

describe('the history', () => {
  const newFolder = scratchFolders();

  /** The oldest of these prompts that the next start still has. */
  async function oldestOf(prompts: string[]) {
    const home = newFolder();
    const earlier = prompts.slice(0, -1).map((text) => ({ text }));

    await new HistoryFile(home).change(() => earlier);
    await historyIn(home).add(prompts.at(-1)!);
    const next = historyIn(home);

    return prompts.reduce((shown) => next.step(-1, shown), '');
  }

  testAmount('historyEntries', 500, ['0', '1'], (count) => oldestOf(times(count, String)));

  testAmount('historyEntryCharacters', 16 * KIB, [/^x+$/, ''], (length) =>
    oldestOf([letters(length)]),
  );
});
