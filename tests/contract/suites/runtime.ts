import assert from 'node:assert/strict';
import type { ScriptedModel } from '../../../src/adapters/memory/scripted-model.js';
import { Deferred } from '../../../src/domain/base/async.js';
import type { PromptPart } from '../../../src/domain/base/events/messages.js';
import type { EventOf, SessionEvent } from '../../../src/domain/base/events/session-event.js';
import type { Outcome } from '../../../src/domain/base/events/values.js';
import type {
  Admission,
  OpenTarget,
  RuntimePort,
  SessionHandle,
} from '../../../src/ports/runtime.js';

interface RuntimeSubject {
  /** It lets work finish when a session's last client leaves. */
  readonly runtime: RuntimePort;
  /** The model of its sessions. */
  readonly model: ScriptedModel;
  /** A folder that exists for it. */
  readonly cwd: string;
}

const signal = new AbortController().signal;
const HANGS = [{ text: 'Working' }, { hang: true }] as const;
const WRITES = [{ tool: { name: 'write_file', args: { path: 'a.txt', content: 'a' } } }];

/** A client that pulls every event, and can wait for one. */
class Client {
  readonly events: SessionEvent[] = [];
  readonly ended: Promise<void>;
  private arrival = new Deferred();

  constructor(readonly handle: SessionHandle) {
    this.ended = this.pull();
    handle.ready();
  }

  get target(): OpenTarget {
    return { kind: 'existing', sessionId: this.handle.opened.sessionId };
  }

  async sees<Type extends SessionEvent['type']>(
    type: Type,
    test: (event: EventOf<Type>) => boolean = () => true,
  ): Promise<EventOf<Type>> {
    for (;;) {
      const found = this.events
        .filter((event): event is EventOf<Type> => event.type === type)
        .find(test);
      if (found) return found;

      await this.arrival.promise;
    }
  }

  send(
    inputId: string,
    parts: PromptPart[] = [{ type: 'text', text: inputId }],
  ): Promise<Admission> {
    return this.handle.submit({ inputId, parts });
  }

  async outcomeOf(inputId: string): Promise<Outcome> {
    return (await this.sees('input_settled', (event) => event.inputId === inputId)).outcome;
  }

  private async pull(): Promise<void> {
    for (let events = await this.handle.next(); events; events = await this.handle.next()) {
      this.events.push(...events);
      this.arrival.resolve();
      this.arrival = new Deferred();
    }
  }
}

async function open(
  { runtime, cwd }: RuntimeSubject,
  id = 'first',
  target: OpenTarget = { kind: 'new' },
): Promise<Client> {
  const request = { target, cwd, additionalDirectories: [], mcpServers: [] };

  return new Client(
    await runtime.open(request, { id, environment: {}, services: () => ({}) }, signal),
  );
}

export const runtimeContract: readonly {
  name: string;
  run(subject: RuntimeSubject): Promise<void>;
}[] = [
  {
    name: "knows another client's key, and ends a turn with its usage",
    async run(subject) {
      const usage = { input: 1, output: 2, cacheRead: 3, cacheWrite: 4 };
      const keyed = {
        parts: [{ type: 'text', text: 'Hi' } as const],
        key: { id: 'a', content: 'b' },
      };

      subject.model.script = [[{ text: 'Hello' }, { usage }]];
      const first = await open(subject);
      const second = await open(subject, 'second', first.target);

      await first.handle.submit({ inputId: 'one', ...keyed });
      assert.deepEqual(await second.handle.submit({ inputId: 'two', ...keyed }), {
        originalId: 'one',
      });
      assert.equal((await first.sees('input_settled')).usage?.total, 10);
      assert.equal((await second.sees('turn_ended')).usage?.total, 10);
    },
  },
  {
    name: 'opens with initial options, and tells them without opening',
    async run({ runtime, cwd }) {
      const client = { id: 'first', environment: {}, services: () => ({}) };
      const folders = { cwd, additionalDirectories: [] };
      const options = [{ optionId: 'mode', value: 'plan' }];
      const { opened } = await runtime.open(
        { ...folders, target: { kind: 'new' }, mcpServers: [], options },
        client,
        signal,
      );
      const modeOf = async (sessionId?: string) =>
        (await runtime.options({ ...folders, sessionId }, client))[0]?.value;

      assert.deepEqual([await modeOf(), await modeOf(opened.sessionId)], ['default', 'plan']);
    },
  },
  {
    name: 'lists background work for a client that joins, which can cancel it',
    async run(subject) {
      const delegates = [{ tool: { name: 'delegate', args: { task: 'Look', background: true } } }];

      subject.model.script = (_request, index) => (index === 0 ? delegates : HANGS);
      const first = await open(subject);
      await first.send('one');

      const { work } = await first.sees('background_changed');
      const { handle } = await open(subject, 'second', first.target);

      assert.deepEqual(handle.opened.background, work);
      await handle.cancelCall(work[0]!.callId);
      await first.sees('background_changed', (event) => event.work.length === 0);
      await assert.rejects(handle.cancelCall('nothing'), { code: 'invalid_input' });
    },
  },
  {
    name: 'announces exactly the stored events that the transcript holds',
    async run(subject) {
      subject.model.script = ['Hello 😀'];
      const client = await open(subject);

      assert.equal(await client.send('one'), 'started');
      assert.deepEqual(await client.outcomeOf('one'), { stopReason: 'end_turn' });

      const announced = client.events.filter(({ seq }) => seq !== undefined);
      const stored: SessionEvent[] = [];
      const upTo = announced.at(-1)?.seq ?? 0;

      for await (const page of client.handle.transcript(client.handle.opened.watermark, upTo)) {
        stored.push(...page);
      }

      assert.deepEqual(stored, announced);
      assert.match(JSON.stringify(stored), /Hello 😀/);
    },
  },
  {
    name: "shows one client's turn to another, who can steer and stop it",
    async run(subject) {
      subject.model.script = [HANGS];
      const first = await open(subject);
      const second = await open(subject, 'second', first.target);

      await first.send('one');
      const { turnId } = await second.sees('turn_started');
      await second.sees('message_delta');

      assert.equal(second.handle.runningTurnId(), turnId);
      assert.equal(await second.send('two'), 'injected');

      await second.handle.stop({ turnId, inputIds: [] });
      assert.deepEqual(await first.outcomeOf('one'), { stopReason: 'cancelled' });
    },
  },
  {
    name: 'leaves a later turn alone when an earlier one is stopped or closed',
    async run(subject) {
      const finish = new Deferred();
      subject.model.script = ['First', [{ text: 'Second' }, { wait: finish.promise }]];
      const first = await open(subject);
      const second = await open(subject, 'second', first.target);

      await first.send('one');
      const { turnId } = await first.sees('turn_ended');
      await first.send('two');
      await first.sees('message_delta', ({ text }) => text === 'Second');

      await second.handle.stop({ turnId, inputIds: [] });
      await second.handle.close({ turnId });
      finish.resolve();

      assert.deepEqual(await first.outcomeOf('two'), { stopReason: 'end_turn' });
    },
  },
  {
    name: 'takes a stop that follows a submission at once',
    async run(subject) {
      subject.model.script = [HANGS];
      const client = await open(subject);

      await Promise.all([client.send('one'), client.handle.stop({ inputIds: ['one'] })]);

      assert.deepEqual(await client.outcomeOf('one'), { stopReason: 'cancelled' });
    },
  },
  {
    name: 'stores no steering while no turn runs',
    async run(subject) {
      const { handle } = await open(subject);
      const admission = await handle.submit({ inputId: 'one', parts: [], onlyIfRunning: true });

      assert.equal(admission, 'not_running');
    },
  },
  {
    name: 'puts an uploaded artifact in the prompt that names it, and drops it on a stop',
    async run(subject) {
      subject.model.script = ['Read'];
      const client = await open(subject);

      const upload = async (): Promise<PromptPart[]> => {
        const artifactId = await client.handle.upload({ type: 'text', text: 'plums' }, signal);

        return [{ type: 'link', uri: 'file:///a', name: 'a', artifactId }];
      };

      await client.send('one', await upload());
      await client.outcomeOf('one');
      assert.match(JSON.stringify(subject.model.requests), /plums/);

      const parts = await upload();
      await client.handle.stop({ inputIds: [] });
      await assert.rejects(client.send('two', parts), { code: 'invalid_input' });
    },
  },
  {
    name: "asks the prompt's own client, and another once that has left",
    async run(subject) {
      subject.model.script = [WRITES, 'Done'];
      const first = await open(subject);
      const second = await open(subject, 'second', first.target);

      await first.send('one');
      await first.sees('interaction_asked');
      await second.sees('interaction_requested');
      assert.ok(!second.events.some(({ type }) => type === 'interaction_asked'));

      await first.handle.detach();
      const { interaction } = await second.sees('interaction_asked');
      await second.handle.answer(interaction.id, { type: 'declined' });

      await second.sees('interaction_settled', ({ answer }) => answer.type === 'declined');
      await second.outcomeOf('one');
    },
  },
  {
    name: 'stores a setting, and refuses a value that is not on offer',
    async run(subject) {
      const { handle } = await open(subject);
      const options = await handle.configure('mode', 'plan');

      assert.equal(options.find(({ id }) => id === 'mode')?.value, 'plan');
      await assert.rejects(handle.configure('mode', 'reckless'), { code: 'invalid_input' });
    },
  },
  {
    name: 'stops the turn on close, ends the handle and keeps the session',
    async run(subject) {
      subject.model.script = [HANGS];
      const first = await open(subject);
      const second = await open(subject, 'second', first.target);

      await first.send('one');
      await second.sees('message_delta');
      await second.handle.close();
      await second.ended;

      assert.deepEqual(await first.outcomeOf('one'), { stopReason: 'cancelled' });
      await assert.rejects(second.send('two'), { code: 'session_ended' });
      assert.equal((await subject.runtime.list({})).sessions.length, 1);
    },
  },
  {
    name: "replaces a client's handle when it opens the session again",
    async run(subject) {
      subject.model.script = [HANGS];
      const old = await open(subject);

      await old.send('one');
      const { turnId } = await old.sees('turn_started');
      const { handle } = await open(subject, 'first', old.target);
      await old.ended;

      assert.equal(handle.opened.runningTurnId, turnId);
      assert.deepEqual(handle.opened.openInputIds, ['one']);
      await assert.rejects(old.handle.configure('mode', 'plan'), { code: 'session_ended' });
    },
  },
  {
    name: 'forks, retitles, lists and deletes',
    async run(subject) {
      const { runtime } = subject;
      const client = await open(subject);
      const { sessionId } = client.handle.opened;
      const fork = await open(subject, 'first', { kind: 'fork', sessionId });
      const forkId = fork.handle.opened.sessionId;

      assert.equal(await runtime.setTitle(forkId, ' A fork '), 'A fork');
      await runtime.delete(sessionId);
      await client.ended;

      const { sessions } = await runtime.list({});
      assert.deepEqual(
        sessions.map((session) => [session.sessionId, session.title]),
        [[forkId, 'A fork']],
      );
      await assert.rejects(open(subject, 'first', client.target), {
        code: 'unknown_session',
        data: { sessionId },
      });
    },
  },
];
