// The shared host's protocol, as docs/shared-host.md describes it.
import * as z from 'zod';
import { BackgroundItem, ExitStatus } from '../../domain/base/events/cards.js';
import { Answer } from '../../domain/base/events/interactions.js';
import { ContentPart, InputKey, PromptPart } from '../../domain/base/events/messages.js';
import { SeqRange, Spending } from '../../domain/base/events/saved-state.js';
import { SessionEvent, type StoredEvent } from '../../domain/base/events/session-event.js';
import {
  Budget,
  CommandInfo,
  CustomPrompt,
  Json,
  Mode,
  SettingOption,
} from '../../domain/base/events/values.js';
import { DEFAULT_LIMITS } from '../../domain/base/limits.js';
import type { Environment, McpServer } from '../../ports/configuration.js';
import type { Page } from '../../ports/file-system.js';
import type { OpenedSession, OpenRequest, StopRequest, Submission } from '../../ports/runtime.js';
import type { SessionPage, SessionQuery } from '../../ports/session-store.js';

export const PROTOCOL_VERSION = 7;

export interface Method<Params, Result> {
  readonly name: string;
  readonly params: z.ZodType<Params>;
  readonly result: z.ZodType<Result>;
}

function method<Params, Result>(
  name: string,
  params: z.ZodType<Params>,
  result: z.ZodType<Result>,
): Method<Params, Result> {
  return { name, params, result };
}

/** A method whose answer says only that it is done. */
function action<Params>(name: string, params: z.ZodType<Params>): Method<Params, unknown> {
  return method(name, params, z.unknown());
}

/** A schema drops a field that it lacks, so the compiler checks that it has the optional ones too. */
type ShapeOf<Value> = Record<keyof Value, z.ZodType>;

const text = z.string();
const count = z.int().nonnegative();
const texts = z.record(text, text);

const McpServerSchema: z.ZodType<McpServer> = z.union([
  z.object({
    name: text,
    transport: z.literal('stdio'),
    command: text,
    args: z.array(text),
    env: texts,
  }),
  z.object({
    name: text,
    transport: z.enum(['http', 'sse']),
    url: text,
    headers: texts,
    problem: text.optional(),
  }),
]);

const OpenRequestSchema: z.ZodType<OpenRequest> = z.object({
  target: z.union([
    z.object({ kind: z.literal('new') }),
    z.object({ kind: z.enum(['existing', 'fork']), sessionId: text, cursorId: text.optional() }),
  ]),
  cwd: text,
  additionalDirectories: z.array(text),
  mcpServers: z.array(McpServerSchema),
  customPrompt: CustomPrompt.optional(),
  allow: z.array(text).optional(),
  unanswerableTools: z.array(text).optional(),
  resumeMode: Mode.or(z.literal('careful')).optional(),
  options: z.array(z.object({ optionId: text, value: text })).optional(),
} satisfies ShapeOf<OpenRequest>);

const Options: z.ZodType<readonly SettingOption[]> = z.array(SettingOption);

const OpenedSchema: z.ZodType<OpenedSession> = z.object({
  sessionId: text,
  cwd: text,
  title: text.optional(),
  options: Options,
  commands: z.array(CommandInfo),
  limits: z.record(text, z.number()).transform((limits) => ({ ...DEFAULT_LIMITS, ...limits })),
  watermark: count,
  recentAfter: count,
  skipped: z.array(SeqRange),
  spending: Spending,
  background: z.array(BackgroundItem).optional(),
  runningTurnId: text.optional(),
  runningCommandIds: z.array(text).optional(),
  runningCallIds: z.array(text).optional(),
  openInputIds: z.array(text).optional(),
} satisfies ShapeOf<OpenedSession>);

const SubmissionSchema: z.ZodType<Submission> = z.object({
  inputId: text,
  parts: z.array(PromptPart),
  onlyIfRunning: z.boolean().optional(),
  isSteering: z.boolean().optional(),
  literal: z.boolean().optional(),
  needsPermission: z.boolean().optional(),
  key: InputKey.optional(),
  budget: Budget.optional(),
  outputSchema: Json.optional(),
} satisfies ShapeOf<Omit<Submission, 'checkOutput'>>);

const StopSchema: z.ZodType<StopRequest> = z.object({
  turnId: text.optional(),
  inputIds: z.array(text),
} satisfies ShapeOf<StopRequest>);

const QuerySchema: z.ZodType<SessionQuery> = z.object({
  cwd: text.optional(),
  cursor: text.optional(),
} satisfies ShapeOf<SessionQuery>);

const PageSchema: z.ZodType<SessionPage> = z.object({
  sessions: z.array(
    z.object({ sessionId: text, cwd: text, title: text.optional(), updatedAt: z.number() }),
  ),
  nextCursor: text.optional(),
});

const EnvironmentSchema: z.ZodType<Environment> = z.record(text, text.optional());
const AdmissionSchema = z.union([
  z.enum(['started', 'injected', 'not_running']),
  z.object({ originalId: text }),
]);

const Stored: z.ZodType<StoredEvent> = SessionEvent.transform((event, context) => {
  const { seq, at } = event;
  if (seq !== undefined && at !== undefined) return { ...event, seq, at };

  context.addIssue({ code: 'custom', message: 'A stored event needs seq and at' });

  return z.NEVER;
});

/** What an editor does for a session itself. */
const Offer = z.object({
  files: z.object({ reads: z.boolean(), writes: z.boolean(), pages: z.boolean() }).optional(),
  terminal: z.boolean(),
  isElsewhere: z.boolean().optional(),
});
export type Offer = z.infer<typeof Offer>;

/** The stored events up to `watermark` come before `events`, and are not among them. */
const Batch = z.object({ watermark: count, events: z.array(SessionEvent) });
export type Batch = z.infer<typeof Batch>;

const HostStatus = z.object({
  pid: z.number(),
  version: text,
  protocol: z.number(),
  clients: count,
  sessions: count,
});
export type HostStatus = z.infer<typeof HostStatus>;

/** The client's name for one opening of a session, which lasts no longer than its link. */
const subscription = { subscriptionId: text };

const OpenParams = z.object({
  ...subscription,
  clientId: text,
  request: OpenRequestSchema,
  environment: EnvironmentSchema,
  offer: Offer,
});
export type OpenParams = z.infer<typeof OpenParams>;

/** Whose files or terminal, and for which session. */
const Owner = z.object({ clientId: text, sessionId: text });
export type Owner = z.infer<typeof Owner>;

const FilePage = z.object({
  text,
  lines: count,
  end: z.enum(['file', 'range', 'long_line']),
  total: count.optional(),
} satisfies ShapeOf<Page>);

const file = { owner: Owner, path: text };
const Command = z.object({ commandId: text });

// Either end may send this.
export const CANCEL = action('$/cancel', z.object({ id: z.number() }));

// These three keep their form in every version, so that any client can name and stop any host.
export const HELLO = method(
  'host/hello',
  z.object({ protocol: z.number(), version: text, peerId: text, store: text.optional() }),
  z.object({ hostId: text }),
);
export const STATUS = method('host/status', z.object({}), HostStatus);
export const SHUT_DOWN = action('host/stop', z.object({}));

// From client to host.
export const OPEN = method('session/open', OpenParams, OpenedSchema);
export const OPTIONS = method(
  'session/options',
  OpenParams.omit({ subscriptionId: true }).extend({
    request: z.object({
      cwd: text,
      additionalDirectories: z.array(text).readonly(),
      sessionId: text.optional(),
    }),
  }),
  Options,
);
export const LIST = method('session/list', QuerySchema, PageSchema);
export const SET_TITLE = method('session/title', z.object({ sessionId: text, title: text }), text);
export const DELETE = action('session/delete', z.object({ sessionId: text }));

export const NEXT = method(
  'session/next',
  z.object({ ...subscription, after: count, waitSeconds: z.number() }),
  Batch.nullable(),
);
export const READ = method(
  'session/read',
  z.object({ ...subscription, after: count, upTo: count }),
  z.array(Stored),
);
export const READY = action('session/ready', z.object(subscription));
export const AWAY = action('session/away', z.object({ ...subscription, isAway: z.boolean() }));
export const UPLOAD = method(
  'session/upload',
  z.object({ ...subscription, content: ContentPart }),
  text,
);
export const SUBMIT = method(
  'session/submit',
  z.object({ ...subscription, submission: SubmissionSchema }),
  AdmissionSchema,
);
export const QUERY = method(
  'input/query',
  z.object({ inputId: text }),
  z.union([AdmissionSchema, z.literal('not_found')]),
);
export const STOP = action('session/stop', z.object({ ...subscription, request: StopSchema }));
export const STOP_SUBAGENT = action(
  'session/stop_subagent',
  z.object({ ...subscription, agentId: text }),
);
export const CANCEL_CALL = action(
  'session/cancel_call',
  z.object({ ...subscription, callId: text }),
);
export const ANSWER = action(
  'session/answer',
  z.object({ ...subscription, interactionId: text, answer: Answer }),
);
export const CONFIGURE = method(
  'session/configure',
  z.object({ ...subscription, optionId: text, value: text }),
  Options,
);
export const CLOSE = action(
  'session/close',
  z.object({ ...subscription, turnId: text.optional() }),
);
export const DETACH = action('session/detach', z.object(subscription));
export const OUTPUT = action('terminal/output', Command.extend({ text, reset: z.boolean() }));

// From host to client.
export const TURN = action('session/turn', z.object({ ...subscription, turnId: text.optional() }));
export const READ_FILE = method('file/read', z.object(file), text.nullable());
export const READ_PAGE = method(
  'file/read_page',
  z.object({
    ...file,
    range: z.object({ line: z.number(), lines: z.number(), bytes: z.number() }),
  }),
  FilePage.nullable(),
);
export const WRITE_FILE = action(
  'file/write',
  z.object({ ...file, text, encoding: text.optional() }),
);
export const START_COMMAND = method(
  'terminal/start',
  Command.extend({
    owner: Owner,
    command: text,
    cwd: text,
    keyVariables: z.array(text).readonly().optional(),
    passedVariables: z.array(text).readonly().optional(),
    variables: z.record(text, text).optional(),
    launcher: text.optional(),
  }),
  z.object({ terminalId: text.optional() }),
);
export const AWAIT_COMMAND = method('terminal/wait', Command, ExitStatus);
export const KILL_COMMAND = action('terminal/kill', Command);
export const RELEASE_COMMAND = action('terminal/release', Command);
