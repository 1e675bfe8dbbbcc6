import { MemoryLogger } from '../../../src/adapters/memory/memory-logger.js';
import type { Adapters } from '../../../src/composition/adapters.js';
import { attachmentFactory } from '../../../src/composition/attachment-container.js';
import { linkSourceOf } from '../../../src/composition/client-container.js';
import type { PromptPart } from '../../../src/domain/base/events/messages.js';
import { Failure } from '../../../src/domain/base/failure.js';
import type { Limits } from '../../../src/domain/base/limits.js';
import type { Attachment } from '../../../src/domain/view/attachment.js';
import { Connection } from '../../../src/domain/view/connection.js';
import type { EditorServices, OpenTarget, RuntimePort } from '../../../src/ports/runtime.js';
import { PROJECT } from '../../support/core.js';
import { memoryAdapters } from '../../support/memory-adapters.js';
import { MemoryDialog } from '../../support/memory-dialog.js';
import { MemoryUpdateSink } from '../../support/memory-update-sink.js';
import { Network } from './network.js';

const never = () => new AbortController().signal;

const CAPABILITIES = {
  terminal: true,
  displayTerminal: false,
  notices: true,
  compaction: true,
  subagents: false,
  cursors: true,
};

/** One editor with one session, on the real `Connection`. */
export class TestClient {
  readonly dialog = new MemoryDialog();
  readonly logger = new MemoryLogger();
  readonly connection: Connection;
  screen = new MemoryUpdateSink();
  sessionId = '';
  attachment!: Attachment;

  constructor(adapters: Adapters, runtime: RuntimePort, services: EditorServices = {}) {
    const create = attachmentFactory({ ...adapters, logger: this.logger }, linkSourceOf(adapters));

    this.connection = new Connection({
      runtime,
      client: { id: adapters.ids.next('editor'), environment: {}, services: () => services },
      view: () => ({
        sink: (this.screen = new MemoryUpdateSink()),
        dialog: this.dialog,
        capabilities: CAPABILITIES,
      }),
      createAttachment: (...seed) => (this.attachment = create(...seed)),
    });
  }

  async open(sessionId?: string) {
    const target: OpenTarget = sessionId ? { kind: 'existing', sessionId } : { kind: 'new' };

    const opened = await this.connection.open(
      { target, cwd: PROJECT, additionalDirectories: [], mcpServers: [] },
      { replay: true, announced: Promise.resolve(), signal: never() },
    );

    this.sessionId = opened.sessionId;

    return this;
  }

  /** Resolves to the stop reason or the failure's code. */
  prompt(prompt: string | PromptPart[] = 'Go on.'): Promise<string> {
    const parts = typeof prompt === 'string' ? [{ type: 'text', text: prompt } as const] : prompt;

    return this.connection
      .prompt(this.sessionId, parts, never())
      .then(({ stopReason }) => stopReason)
      .catch((error) => Failure.from(error).code);
  }

  cancel() {
    this.connection.cancel(this.sessionId);
  }

  setMode(mode: string) {
    return this.connection.configure(this.sessionId, 'mode', mode);
  }

  /** Answers the latest permission request. */
  allow() {
    const { dialog, reply } = this.dialog.choices.at(-1)!;

    reply.resolve(dialog.options.find(({ kind }) => kind === 'allow_once')!.id);
  }

  /** The last status of each card. */
  get cards() {
    const changes = [...this.screen.ofType('card_opened'), ...this.screen.ofType('card_changed')];

    return new Map(changes.filter(({ status }) => status).map((c) => [c.callId, c.status]));
  }
}

/** A shared host over the fakes, on a fake clock. */
export function createMemoryHost(limits: Partial<Limits> = {}) {
  const adapters = memoryAdapters(limits);
  const network = new Network(adapters);

  adapters.tree.addFolder(PROJECT);

  return {
    ...adapters,
    adapters,
    network,
    settle: () => adapters.clock.advance(0),

    openClient: (sessionId?: string, services?: EditorServices) =>
      new TestClient(adapters, network.client(), services).open(sessionId),

    /** Its logs take no more, and nothing answers where it listened. */
    async killHost() {
      network.server = undefined;
      adapters.store.crash();
      network.cutAll();
      await adapters.clock.settle();
    },
  };
}
