// A Connection between a scripted runtime and an in-memory editor.
import { CountingIds } from '../../../src/adapters/memory/counting-ids.js';
import { FakeClock } from '../../../src/adapters/memory/fake-clock.js';
import { MemoryDisk } from '../../../src/adapters/memory/memory-disk.js';
import { MemoryFileSystem } from '../../../src/adapters/memory/memory-file-system.js';
import { MemoryLogger } from '../../../src/adapters/memory/memory-logger.js';
import { attachmentFactory } from '../../../src/composition/attachment-container.js';
import type { Card } from '../../../src/domain/base/events/cards.js';
import type { PromptPart } from '../../../src/domain/base/events/messages.js';
import { DEFAULT_LIMITS, type Limits } from '../../../src/domain/base/limits.js';
import { Connection, type OpenOptions } from '../../../src/domain/view/connection.js';
import type { LinkSource } from '../../../src/domain/view/prompt.js';
import type { OpenTarget } from '../../../src/ports/runtime.js';
import { memoryDecoder } from '../../support/memory-decoder.js';
import { MemoryDialog } from '../../support/memory-dialog.js';
import { v1Sink } from '../../support/presenting.js';
import { ScriptedRuntime } from '../../support/scripted-runtime.js';

export const SESSION = 'session_1';
export const EXISTING: OpenTarget = { kind: 'existing', sessionId: SESSION };
export const CANCELLED = { stopReason: 'cancelled' } as const;

export const CARD: Card = {
  callId: 'call_1',
  name: 'read_file',
  kind: 'read',
  title: 'Read a.txt',
  locations: [],
};

export const text = (value: string): PromptPart => ({ type: 'text', text: value });
export const link = (path: string): PromptPart => ({
  type: 'link',
  uri: `file:///project/${path}`,
  name: path,
});

/** Lets a test see whether a promise has settled, and how. */
export function watch<T>(promise: Promise<T>) {
  const state: { value?: T; error?: unknown; isSettled: boolean } = { isSettled: false };

  promise.then(
    (value) => Object.assign(state, { value, isSettled: true }),
    (error) => Object.assign(state, { error, isSettled: true }),
  );

  return state;
}

interface BenchOptions {
  limits?: Partial<Limits>;
  hasForms?: boolean;
}

export class Bench {
  readonly clock = new FakeClock();
  readonly sink = v1Sink();
  readonly logger = new MemoryLogger();
  readonly dialog: MemoryDialog;
  readonly runtime: ScriptedRuntime;
  readonly connection: Connection;
  readonly files = new MemoryFileSystem({ '/project/a.txt': 'alpha\n' });
  readonly disk = new MemoryDisk({ '/project/a.txt': 'alpha\n', '/project/src/b.txt': '' });

  linkSource = async (): Promise<LinkSource> => ({
    cwd: '/project',
    files: this.files,
    disk: this.disk,
    decoder: memoryDecoder(),
  });

  constructor({ limits, hasForms }: BenchOptions = {}) {
    const capabilities = {
      terminal: false,
      displayTerminal: false,
      notices: true,
      compaction: true,
      subagents: true,
    };

    this.dialog = new MemoryDialog(hasForms);
    this.runtime = new ScriptedRuntime({ ...DEFAULT_LIMITS, ...limits });
    this.connection = new Connection({
      runtime: this.runtime,
      client: { id: 'client', environment: {}, services: () => ({}) },
      view: () => ({ sink: this.sink, dialog: this.dialog, capabilities }),
      createAttachment: attachmentFactory(
        { clock: this.clock, ids: new CountingIds(), logger: this.logger },
        () => this.linkSource(),
      ),
    });
  }

  /** With a new session open. */
  static async idle(options?: BenchOptions) {
    const bench = new Bench(options);
    await bench.open();
    await bench.settle();

    return bench;
  }

  /** With a prompt whose turn is running. */
  static async busy(options?: BenchOptions) {
    const bench = await Bench.idle(options);
    const prompt = await bench.prompt();
    bench.handle.startTurn();
    await bench.settle();

    return { bench, prompt, handle: bench.handle };
  }

  get handle() {
    return this.runtime.handle;
  }

  settle() {
    return this.clock.settle();
  }

  open(target: OpenTarget = { kind: 'new' }, options: Partial<OpenOptions> = {}) {
    return this.connection.open(
      { target, cwd: '/project', additionalDirectories: [], mcpServers: [] },
      {
        replay: false,
        announced: Promise.resolve(),
        signal: new AbortController().signal,
        ...options,
      },
    );
  }

  async prompt(parts = [text('Hello')], signal = new AbortController().signal, id = SESSION) {
    const prompt = watch(this.connection.prompt(id, parts, signal).then((end) => end.stopReason));
    await this.settle();

    return prompt;
  }

  async cancel(sessionId = SESSION) {
    this.connection.cancel(sessionId);
    await this.settle();
  }

  steer(message: string, onlyIfRunning = false) {
    const { signal } = new AbortController();

    return this.connection.steer(SESSION, [text(message)], { onlyIfRunning, signal });
  }

  notices() {
    return this.sink.ofType('notice').map(({ notice }) => notice.description);
  }
}
