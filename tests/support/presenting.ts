import { Container } from 'inversify';
import { AcpUpdateSink } from '../../src/adapters/acp/v1/update-sink.js';
import { CountingIds } from '../../src/adapters/memory/counting-ids.js';
import { FakeClock } from '../../src/adapters/memory/fake-clock.js';
import { attachmentContainer } from '../../src/composition/attachment-container.js';
import type { Card, Display, ToolProgress } from '../../src/domain/base/events/cards.js';
import type { EventOf, SessionEvent } from '../../src/domain/base/events/session-event.js';
import type { Failure } from '../../src/domain/base/failure.js';
import { DEFAULT_LIMITS, type Limits } from '../../src/domain/base/limits.js';
import { Presenter, type ReplayOptions } from '../../src/domain/view/projection/presenter.js';
import { SessionClient } from '../../src/domain/view/session-client.js';
import { ClockPort } from '../../src/ports/clock.js';
import { IdPort } from '../../src/ports/ids.js';
import type { EditorCapabilities } from '../../src/ports/update-sink.js';
import { MemoryUpdateSink } from './memory-update-sink.js';

const BARE_EDITOR = {
  terminal: false,
  displayTerminal: false,
  notices: false,
  compaction: false,
  subagents: false,
  cursors: false,
};

/** Keeps the updates that ACP v1 accepts, as the domain made them. */
export function v1Sink() {
  const options = { sessionId: 'session_1', settings: [], hasPlanIds: false };
  const v1 = new AcpUpdateSink({ notify: async () => {} }, options);

  return Object.assign(new MemoryUpdateSink(), { accepts: v1.accepts.bind(v1) });
}

/** A presenter with an editor that keeps what it is shown. Inputs named `own…` are that editor's. */
export function presenting(
  capabilities: Partial<EditorCapabilities> = {},
  limits: Partial<Limits> = {},
  sink: MemoryUpdateSink = v1Sink(),
) {
  const clock = new FakeClock();
  const failures: Failure[] = [];
  const parent = new Container();

  parent.bind(ClockPort).toConstantValue(clock);
  parent.bind(IdPort).toConstantValue(new CountingIds());

  const container = attachmentContainer(parent, {
    handle: { opened: { sessionId: 'session_1', limits: { ...DEFAULT_LIMITS, ...limits } } },
    view: { sink, capabilities: { ...BARE_EDITOR, ...capabilities } },
  } as never);

  container.rebind(SessionClient).toConstantValue({
    isOwn: (inputId: string) => inputId.startsWith('own'),
    detach: (failure: Failure) => failures.push(failure),
  } as never);

  const presenter = container.get(Presenter);

  const feed = async (...events: SessionEvent[]) => {
    for (const event of events) await presenter.show(event);
  };

  /** The card as the editor has it by now, with its Markdown joined as `text`. */
  const card = (callId = 'c1') => {
    const opened = sink.ofType('card_opened').filter((update) => update.callId === callId);
    if (opened.length !== 1) throw new Error(`${callId} was opened ${opened.length} times`);

    const changes = sink.ofType('card_changed').filter((update) => update.callId === callId);
    const now = Object.assign({}, opened[0], ...changes) as (typeof opened)[number];
    const text = now.content.map((item) => (item.type === 'markdown' ? item.text : '')).join('\n');

    return {
      ...now,
      text,
      terminal: changes.map((change) => change.terminalOutput ?? '').join(''),
    };
  };

  async function* paged(events: SessionEvent[]) {
    for (const [index, event] of events.entries()) yield [{ ...event, seq: index + 1, at: 0 }];
  }

  return {
    presenter,
    sink,
    clock,
    failures,
    feed,
    card,
    show: (...events: SessionEvent[]) => feed(...events).then(() => presenter.flush()),
    replay: (events: SessionEvent[], options: Partial<ReplayOptions> = {}) =>
      presenter.replay(paged(events), { silent: false, ...options }),
  };
}

const cardOf = (callId = 'c1', more: Partial<Card> = {}): Card => ({
  callId,
  name: 'run_command',
  kind: 'execute',
  title: 'npm test',
  locations: [],
  ...more,
});

export const called = (callId = 'c1', more: Partial<Card> = {}): SessionEvent => ({
  type: 'tool_called',
  card: cardOf(callId, more),
});

export const progress = (progress: ToolProgress, callId = 'c1'): SessionEvent => ({
  type: 'tool_progress',
  callId,
  progress,
});

export const output = (sequence: number, text: string, callId = 'c1') =>
  progress({ output: { sequence, text } }, callId);

export const finished = (
  display: string | Display[] = [],
  more: Partial<EventOf<'tool_finished'>> = {},
): SessionEvent => ({
  type: 'tool_finished',
  callId: 'c1',
  status: 'completed',
  content: [{ type: 'text', text: 'for the model only' }],
  display: typeof display === 'string' ? [{ type: 'text', text: display }] : display,
  ...more,
});

export const requested = (callId = 'c1', preview: Display[] = []): SessionEvent => ({
  type: 'interaction_requested',
  resumable: true,
  interaction: {
    id: 'i1',
    card: cardOf(callId),
    request: { kind: 'permission', preview, options: [] },
  },
});

export const delta = (offset: number, text: string, messageId = 'm1'): SessionEvent => ({
  type: 'message_delta',
  messageId,
  channel: 'text',
  offset,
  text,
});

export const message = (text: string, messageId = 'm1'): SessionEvent => ({
  type: 'assistant_message',
  messageId,
  model: 'a/b',
  blocks: [{ type: 'text', text }],
});

export const TURN_ENDED: SessionEvent = {
  type: 'turn_ended',
  turnId: 't1',
  outcome: { stopReason: 'end_turn' },
};

export const preview = (text: string): SessionEvent => ({
  type: 'tool_preview',
  callId: 'c1',
  name: 'run_command',
  kind: 'execute',
  text,
});
