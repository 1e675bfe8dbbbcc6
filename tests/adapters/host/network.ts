import { HostClient } from '../../../src/adapters/host/client/host-client.js';
import type { Link, LinkListener } from '../../../src/adapters/host/rpc-channel.js';
import { HostServer } from '../../../src/adapters/host/server/host-server.js';
import type { Adapters } from '../../../src/composition/adapters.js';
import { createRuntime } from '../../../src/composition/root-container.js';

export interface Frame {
  readonly to: 'host' | 'client';
  readonly text: string;
  /** For a response, that of its request. */
  readonly method: string;
  readonly isResponse: boolean;
}

/** One link in memory, which delivers in order whatever it does not lose. */
export class Wire {
  isCut = false;
  private readonly listeners: Partial<Record<Frame['to'], LinkListener>> = {};
  private readonly queues = { host: [] as (() => void)[], client: [] as (() => void)[] };
  private readonly methods = new Map<string, string>();

  constructor(private readonly network: Network) {}

  end(side: Frame['to']): Link {
    return {
      listen: (listener) => (this.listeners[side] = listener),
      send: (text) => this.send(side, text),
      close: () => this.cut(),
    };
  }

  /** What is on its way still arrives, and each end then learns of the cut in its own time. */
  cut() {
    if (this.isCut) return;

    this.isCut = true;
    for (const to of ['host', 'client'] as const)
      this.carry(to, () => this.listeners[to]?.onClose());
  }

  private send(from: Frame['to'], text: string) {
    if (this.isCut) return;

    const to = from === 'host' ? 'client' : 'host';
    const { id, method } = JSON.parse(text);

    if (method) this.methods.set(`${from} ${id}`, method);

    const frame = {
      to,
      text,
      method: method ?? this.methods.get(`${to} ${id}`),
      isResponse: !method,
    } as const;
    const fate = this.network.fate(frame);

    this.network.frames.push(frame);

    if (fate === 'cut') this.cut();
    else if (fate !== 'drop') this.carry(to, () => this.listeners[to]?.onFrame(text));
  }

  private carry(to: Frame['to'], arrive: () => void) {
    this.queues[to].push(arrive);
    this.network.delay(() => this.queues[to].shift()!());
  }
}

/** The real host and its real clients, joined by wires that a test controls. */
export class Network {
  readonly frames: Frame[] = [];
  readonly wires: Wire[] = [];
  server: HostServer | undefined;
  runtime!: ReturnType<typeof createRuntime>;
  starts = 0;

  fate: (frame: Frame) => 'drop' | 'cut' | undefined = () => undefined;
  delay: (arrive: () => void) => void = queueMicrotask;

  constructor(private readonly adapters: Adapters) {}

  client(version = '1.0.0') {
    const dialer = {
      find: async () => this.server && this.dial(this.server),
      findOrStart: async () => this.dial(this.server ?? this.start()),
    };

    return new HostClient({ ...this.adapters, dialer, version });
  }

  /** The next frame that fits meets this fate. */
  once(fate: 'drop' | 'cut', fits: (frame: Frame) => boolean) {
    this.fate = (frame) => {
      if (!fits(frame)) return undefined;
      this.fate = () => undefined;

      return fate;
    };
  }

  requests(method: string) {
    return this.frames.filter((frame) => frame.method === method && !frame.isResponse);
  }

  cutAll() {
    for (const wire of this.wires) wire.cut();
  }

  private start() {
    this.starts += 1;
    this.runtime = createRuntime(this.adapters, 'finish');

    const { runtime } = this;
    const server = new HostServer({ ...this.adapters, runtime, version: '1.0.0', pid: 7 });

    void server.closed.then(() => {
      if (this.server === server) this.server = undefined;
    });

    return (this.server = server);
  }

  private dial(server: HostServer) {
    const wire = new Wire(this);

    this.wires.push(wire);
    server.accept(wire.end('host'));

    return wire.end('client');
  }
}
