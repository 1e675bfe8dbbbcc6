import { CountingIds } from '../../src/adapters/memory/counting-ids.js';
import { FakeClock } from '../../src/adapters/memory/fake-clock.js';
import { type Script, ScriptedModel } from '../../src/adapters/memory/scripted-model.js';
import { AgentState } from '../../src/domain/agent/agent-state.js';
import type { InboxEntry, PromptPart } from '../../src/domain/base/events/messages.js';
import type { EventOf, SessionEvent } from '../../src/domain/base/events/session-event.js';
import type { Settings } from '../../src/domain/base/events/values.js';
import { Failure } from '../../src/domain/base/failure.js';
import { DEFAULT_LIMITS, type Limits } from '../../src/domain/base/limits.js';
import { Redactor } from '../../src/domain/base/text/redactor.js';
import { buildRequest } from '../../src/domain/model/context/request.js';
import { ModelStep, type Step } from '../../src/domain/model/model-step.js';
import { NOTHING_SPENT, spendingAfter } from '../../src/domain/model/spending.js';
import type { ActionCommand, CommandContext } from '../../src/domain/session/commands/command.js';
import type { ModelInfo, ModelRequest, ToolSpec } from '../../src/ports/model.js';
import { Recording } from './recording.js';

export const PNG = { type: 'image', mimeType: 'image/png', data: 'iVBORw0KGgo=' } as const;

export const textIn = (request: ModelRequest | undefined) => JSON.stringify(request?.messages);
export const isSummary = (request: ModelRequest) => request.cacheKey.endsWith('-summary');
export const overflow = (window?: number) =>
  new Failure('context_overflow', 'Too long.', { data: window ? { window } : undefined });
export const unavailable = (retryAfterMs?: number) =>
  new Failure('model_unavailable', 'The provider is busy.', {
    retryable: true,
    data: retryAfterMs ? { retryAfterMs } : undefined,
  });

/** A conversation and a scripted model, with the little of a turn loop that joins them. */
export class ModelSteps {
  private readonly agent = new AgentState();
  readonly conversation = this.agent.conversation;
  readonly recorder = new Recording((event) => this.agent.apply(event));
  readonly controller = new AbortController();
  readonly clock = new FakeClock();
  readonly ids = new CountingIds();
  readonly redactor = new Redactor();
  readonly untold = () => Promise.resolve([]);
  readonly model: ScriptedModel;
  readonly limits: Limits;
  settings: Settings = { mode: 'default', model: 'scripted/model' };
  private readonly step: ModelStep;

  constructor(script: Script = [], info: Partial<ModelInfo> = {}, limits: Partial<Limits> = {}) {
    this.model = new ScriptedModel(script, info);
    this.limits = { ...DEFAULT_LIMITS, ...limits };
    this.step = new ModelStep(this);
    this.store({ type: 'system_prompt', text: 'Be useful.' });
  }

  get notices() {
    return this.announced('notice').map(({ notice }) => `${notice.title}: ${notice.description}`);
  }

  /** The request that would be made now. */
  get request() {
    const { conversation, settings } = this;
    const info = this.model.describe(settings.model);

    return buildRequest({ cacheKey: 'key', conversation, info, settings, tools: [] }).request;
  }

  stored<Type extends SessionEvent['type']>(type: Type) {
    return (this.recorder.stored as SessionEvent[]).filter(
      (e) => e.type === type,
    ) as EventOf<Type>[];
  }

  announced<Type extends SessionEvent['type']>(type: Type) {
    return this.recorder.announced.filter((e) => e.type === type) as EventOf<Type>[];
  }

  store(...events: SessionEvent[]) {
    void this.recorder.record(events);

    return this;
  }

  say(prompt: string | PromptPart[], rest: Partial<InboxEntry> = {}) {
    const id = this.ids.next('input');
    const parts: PromptPart[] =
      typeof prompt === 'string' ? [{ type: 'text', text: prompt }] : prompt;

    return this.store(
      { type: 'input_queued', entry: { id, source: 'user', parts, ...rest } },
      { type: 'input_taken', entryIds: [id] },
    );
  }

  answer(text: string) {
    return this.reply([{ type: 'text', text }]);
  }

  reply(blocks: EventOf<'assistant_message'>['blocks'], interrupted?: boolean) {
    const { model } = this.settings;

    return this.store({ type: 'assistant_message', messageId: 'msg', model, blocks, interrupted });
  }

  call(callId: string) {
    return this.reply([{ type: 'tool_call', callId, name: 'read_file', arguments: '{}' }]);
  }

  finish(callId: string, text: string) {
    const content = [{ type: 'text', text } as const];

    return this.store({ type: 'tool_finished', callId, status: 'completed', content, display: [] });
  }

  run(overrides: Partial<Step> = {}) {
    const result = this.step.run({
      cacheKey: 'key',
      conversation: this.conversation,
      model: this.model,
      settings: this.settings,
      tools: [],
      recorder: this.recorder,
      signal: this.controller.signal,
      mayRetry: () => true,
      onOutput: () => {},
      ...overrides,
    });
    result.catch(() => {});

    return result;
  }

  async command(command: ActionCommand, args = '', tools: ToolSpec[] = []) {
    const { settings, conversation, model, recorder } = this;
    const context = { sessionId: 'key', settings, conversation, model, recorder };

    return command.run(args, {
      ...context,
      title: undefined,
      attachments: [],
      tools: () => tools,
      spending: recorder.stored.reduce(spendingAfter, NOTHING_SPENT),
      signal: this.controller.signal,
      workspace: {} as CommandContext['workspace'],
    });
  }
}
