import { resolve } from 'node:path';
import { cursorOf, isPrompt } from '../../domain/agent/cursors.js';
import { reasonOf } from '../../domain/base/async.js';
import type { ContentPart } from '../../domain/base/events/messages.js';
import type { Json } from '../../domain/base/events/values.js';
import { textOfPrompt } from '../../domain/session/going-back/prompts.js';
import { CursorTrail } from '../../domain/view/cursors.js';
import { SessionClient } from '../../domain/view/session-client.js';
import { isAbsolute } from '../../domain/workspace/paths.js';
import type { OpenRequest, OpenTarget, SessionHandle } from '../../ports/runtime.js';
import type {
  Cursor,
  JsonSchema,
  OpenOptions,
  PromptOptions,
  Session,
  SettingName,
  Turn,
} from './api.js';
import { CallbackDialog } from './callback-dialog.js';
import type { Engine } from './engine.js';
import { EventPresenter } from './event-presenter.js';
import type { BerthEvent, OutputResult } from './events.js';
import type { InputSchema } from './extensions.js';
import { checkOptions, PromptSchema, SettingSchema } from './option-schemas.js';
import { failedTurn } from './running-turn.js';
import { wantedOutput } from './wanted-output.js';

type Prompt = string | readonly ContentPart[];

/** A session that a program drives itself, where an editor would have an attachment. */
export class DirectSession implements Session {
  readonly id: string;
  readonly cwd: string;
  /** Resolves once the session has ended, from either side, and every prompt is answered. */
  readonly ended: Promise<void>;

  private readonly presenter: EventPresenter;
  private readonly client: SessionClient;

  constructor(
    private readonly handle: SessionHandle,
    private readonly options: OpenOptions,
    { clock, ids, logger }: Engine['adapters'],
  ) {
    const { sessionId, cwd, limits } = handle.opened;
    const dialog = new CallbackDialog(options);
    const listener = (event: BerthEvent): void => this.tell(event);

    this.id = sessionId;
    this.cwd = cwd;
    this.presenter = new EventPresenter({ sessionId, limits, clock, listener });
    this.client = new SessionClient({
      handle,
      presentation: this.presenter,
      dialog,
      clock,
      ids,
      logger,
    });
    this.ended = this.client.ended;
    this.client.start();
  }

  prompt<Output>(
    prompt: Prompt,
    options: PromptOptions & { readonly output: InputSchema<Output> },
  ): Turn<OutputResult<Output>>;
  prompt(
    prompt: Prompt,
    options: PromptOptions & { readonly output: JsonSchema },
  ): Turn<OutputResult<Json>>;
  prompt(prompt: Prompt, options?: PromptOptions): Turn;
  prompt(prompt: Prompt, options: PromptOptions = {}): Turn {
    try {
      checkOptions('prompt', PromptSchema, { ...options, prompt });

      const { signal, literal } = options;
      const budget = options.budget && { ...options.budget };
      const output = options.output && wantedOutput(options.output);
      const parts =
        typeof prompt === 'string'
          ? [{ type: 'text', text: prompt } as const]
          : structuredClone(prompt);

      const submission = { parts, literal, budget, ...output?.terms, needsPermission: true };

      return this.presenter.turnFor(this.client.submit(submission, { signal }), output);
    } catch (error) {
      return failedTurn(error);
    }
  }

  async cursors(): Promise<Cursor[]> {
    const trail = new CursorTrail();
    const cursors: Cursor[] = [];

    for await (const page of this.handle.transcript(0, Number.MAX_SAFE_INTEGER)) {
      for (const event of page) {
        trail.follow(event);
        if (isPrompt(event)) cursors.push({ id: cursorOf(event), prompt: textOfPrompt(event) });
      }
    }

    const standings = trail.standings();

    return cursors.filter(({ id }) => standings.get(id)).reverse();
  }

  async set(name: SettingName, value: string): Promise<void> {
    checkOptions('set', SettingSchema, { name, value });
    await this.handle.configure(name, value);
  }

  close(): Promise<void> {
    return this.client.close();
  }

  private tell(event: BerthEvent): void {
    const listener: ((event: BerthEvent) => unknown) | undefined = this.options.onEvent;

    if (listener)
      void this.client.logged('call onEvent', new Promise((done) => done(listener(event))));
  }
}

/** Windows would put a drive before the `/project` of files that are not its own. */
export function absolute(path: string): string {
  return isAbsolute(path) ? path : resolve(path);
}

function targetOf({ sessionId, fork }: OpenOptions): OpenTarget {
  if (fork) return { kind: 'fork', ...fork };

  return sessionId === undefined ? { kind: 'new' } : { kind: 'existing', sessionId };
}

/** Those of Berth's own tools that are of no use without a callback that is missing. */
function unanswerableTools(
  { onPermission, onQuestion }: OpenOptions,
  ownNames: readonly string[],
): string[] {
  const names = [...(onPermission ? [] : ['exit_plan_mode']), ...(onQuestion ? [] : ['ask_user'])];

  return names.filter((name) => !ownNames.includes(name));
}

function requestOf(options: OpenOptions, { adapters }: Engine): OpenRequest {
  const { systemPrompt, additionalDirectories = [], mcpServers = [] } = options;

  return {
    target: targetOf(options),
    cwd: absolute(options.cwd),
    additionalDirectories: additionalDirectories.map(absolute),
    mcpServers,
    unanswerableTools: unanswerableTools(options, adapters.tools?.map(({ name }) => name) ?? []),
    customPrompt:
      typeof systemPrompt === 'string' ? { mode: 'append', text: systemPrompt } : systemPrompt,
  };
}

/** Opens a session with its first settings. If that fails, a new session leaves nothing behind. */
export async function openSession(engine: Engine, options: OpenOptions): Promise<DirectSession> {
  const { runtime, adapters } = engine;
  const { mode, model, signal = new AbortController().signal } = options;

  // As a variable, the model also serves where the user has configured none.
  const environment =
    model === undefined ? engine.environment : { ...engine.environment, BERTH_MODEL: model };
  const client = { id: adapters.ids.next('client'), environment, services: () => ({}) };

  const handle = await runtime
    .open(requestOf(options, engine), client, signal)
    .catch((error: unknown) => {
      throw signal.aborted ? reasonOf(signal) : error;
    });

  try {
    if (mode !== undefined) await handle.configure('mode', mode);
    if (model !== undefined) await handle.configure('model', model);
  } catch (error) {
    await (options.sessionId === undefined
      ? runtime.delete(handle.opened.sessionId)
      : handle.detach());
    throw error;
  }

  return new DirectSession(handle, options, adapters);
}
