import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import * as fs from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { text as readText } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterEach, beforeEach, expect } from '@jest/globals';
import { cardsIn, Editor, type Handlers, type Json, textIn } from './editor.js';
import { ModelServer, type Reply } from './model-server.js';
import { schemaBreaches } from './wire-schema.js';

export const BERTH = process.env.BERTH_TEST_BIN ?? resolve('dist/berth.js');

/** Polls until the test gives something truthy. The deadline is only there to name a hang. */
export async function until<T>(test: () => T | Promise<T>, what = 'a condition') {
  for (const end = Date.now() + 40_000; Date.now() < end; await sleep(10)) {
    const value = await test();
    if (value) return value;
  }

  throw new Error(`Gave up waiting for ${what}.`);
}

export const call = (name: string, args: object): Reply => [{ tool: { name, args } }];

export interface LaunchOptions {
  /** What the editor calls itself. */
  name?: string;
  /** The version of ACP to ask for. */
  protocol?: 1 | 2;
  capabilities?: Json;
  handlers?: Handlers;
  args?: string[];
  /** Another copy of the command. */
  program?: string;
  /** The process's own folder. */
  cwd?: string;
  /** For Node itself, which takes few of V8's in `NODE_OPTIONS`. */
  nodeFlags?: string[];
  /** A program, with its arguments, that starts Node. */
  through?: string[];
  env?: Record<string, string | undefined>;
}

/** The built program, started as an editor starts it. */
export class Agent extends Editor {
  readonly exited: Promise<unknown>;
  stderr = '';
  initialized: Json;

  constructor(
    readonly child: ChildProcess,
    handlers?: Handlers,
  ) {
    super(child.stdout!, child.stdin!, handlers);
    this.exited = once(child, 'exit');
    child.stderr!.on('data', (data) => (this.stderr += data));
  }

  /** Closes stdin, as an editor that quits does. */
  async quit() {
    this.toAgent.end();
    this.fromAgent.resume();
    await this.exited;
  }

  async crash() {
    this.child.kill('SIGKILL');
    await this.exited;
  }
}

/** One session of one agent. */
export class Chat {
  constructor(
    private readonly trial: Trial,
    readonly agent: Agent,
    readonly sessionId: string,
    /** The response that opened it. */
    readonly setup: Json,
    /** What arrived before that response. */
    readonly replay: Json[] = [],
  ) {}

  request(method: string, params: Json = {}) {
    return this.agent.request(method, { sessionId: this.sessionId, ...params });
  }

  /** Sends text or blocks, leaving the model's script as it is. */
  send(prompt: string | Json[]) {
    const response = this.request('session/prompt', {
      prompt: typeof prompt === 'string' ? [{ type: 'text', text: prompt }] : prompt,
    });

    if (this.agent.initialized?.protocolVersion !== 2) return response;

    return Promise.all([this.agent.nextEnd(this.sessionId), response]).then(([end]) => end);
  }

  cancel() {
    this.agent.notify('session/cancel', { sessionId: this.sessionId });
  }

  /** A whole turn in which the model gives these replies, then "Done.". */
  async turn(replies: Reply[] = [], prompt: string | Json[] = 'Go on.') {
    const { model } = this.trial;
    const [firstRequest, firstMessage] = [model.requests.length, this.agent.received.length];

    this.trial.script(replies);

    const { stopReason } = await this.send(prompt);
    const messages = this.agent.received.slice(firstMessage);
    const requests = model.requests.slice(firstRequest);
    const results = requests.at(-1)?.results.slice(requests[0].results.length) ?? [];

    return {
      stopReason,
      messages,
      requests,
      results,
      text: textIn(messages),
      cards: cardsIn(messages),
    };
  }
}

/** A temporary home and project, a loopback model, and the agents that were started in them. */
export class Trial {
  root = '';
  cwd = '';
  home = '';
  env: Record<string, string | undefined> = {};
  model!: ModelServer;
  agents: Agent[] = [];

  async start() {
    this.root = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), 'berth-')));
    this.cwd = join(this.root, 'project');
    this.home = join(this.root, 'berth');
    this.model = await ModelServer.start();
    this.agents = [];
    fs.mkdirSync(this.cwd);

    this.env = {
      PATH: `${dirname(process.execPath)}:/usr/bin:/bin`,
      HOME: this.root,
      BERTH_HOME: this.home,
      BERTH_MODEL: 'openai/scripted',
      OPENAI_BASE_URL: `${this.model.url}/v1`,
      OPENAI_API_KEY: 'test',
    };
  }

  async stop() {
    await Promise.all(this.agents.map((agent) => agent.quit()));
    await this.model.close();
    fs.rmSync(this.root, { recursive: true, force: true, maxRetries: 3 });
  }

  path(name: string) {
    return resolve(this.cwd, name);
  }

  /** Writes a file of the project, and returns its path. */
  file(name: string, content: string | Uint8Array) {
    fs.mkdirSync(dirname(this.path(name)), { recursive: true });
    fs.writeFileSync(this.path(name), content);

    return this.path(name);
  }

  content(name: string) {
    return fs.readFileSync(this.path(name), 'utf8');
  }

  exists(name: string) {
    return fs.existsSync(this.path(name));
  }

  configure(config: object) {
    this.file(join(this.home, 'config.json'), JSON.stringify(config));
  }

  /** The model gives these replies in order, then "Done.". */
  script(replies: Reply[]) {
    const left = [...replies];

    this.model.script = () => left.shift() ?? [{ text: 'Done.' }];
  }

  async launch({
    name,
    protocol = 1,
    capabilities = {},
    handlers,
    args = [],
    program = BERTH,
    cwd = this.root,
    nodeFlags = [],
    through = [],
    env,
  }: LaunchOptions = {}) {
    const [file, ...words] = [...through, process.execPath, ...nodeFlags, program, ...args];
    const child = spawn(file!, words, { cwd, env: { ...this.env, ...env } });
    const agent = new Agent(child, handlers);

    this.agents.push(agent);
    agent.initialized = await agent.request('initialize', {
      protocolVersion: protocol,
      ...(protocol === 1
        ? { clientCapabilities: capabilities, ...(name && { clientInfo: { name, version: '1' } }) }
        : { capabilities, info: { name: name ?? 'trial', version: '1' } }),
    });

    return agent;
  }

  /** A new session, in a new process unless `agent` is given. Its mode is `yolo` by default. */
  async open(options: LaunchOptions & { agent?: Agent; mode?: string; params?: Json } = {}) {
    const agent = options.agent ?? (await this.launch(options));
    const setup = await agent.request('session/new', {
      cwd: this.cwd,
      mcpServers: [],
      ...options.params,
    });
    const chat = new Chat(this, agent, setup.sessionId, setup);

    const { mode = 'yolo' } = options;

    await (agent.initialized?.protocolVersion === 2
      ? chat.request('session/set_config_option', { configId: 'mode', type: 'id', value: mode })
      : chat.request('session/set_mode', { modeId: mode }));

    return chat;
  }

  /** Loads, resumes or forks a session, in a new process unless `agent` is given. */
  async reopen(
    { sessionId }: { sessionId: string },
    options: LaunchOptions & { agent?: Agent; method?: string; params?: Json } = {},
  ) {
    const agent = options.agent ?? (await this.launch(options));
    const from = agent.received.length;
    const params = { sessionId, cwd: this.cwd, mcpServers: [], ...options.params };
    const setup = await agent.request(options.method ?? 'session/load', params);
    const end = agent.received.findLastIndex((message) => message.result === setup);

    return new Chat(
      this,
      agent,
      setup.sessionId ?? sessionId,
      setup,
      agent.received.slice(from, end),
    );
  }

  /** Runs the command line in the project. */
  async cli(args: string[], options: { input?: string; env?: LaunchOptions['env'] } = {}) {
    const child = spawn(process.execPath, [BERTH, ...args], {
      cwd: this.cwd,
      env: { ...this.env, ...options.env },
    });

    child.stdin.on('error', () => {}).end(options.input);

    const [stdout, stderr, [status]] = await Promise.all([
      readText(child.stdout),
      readText(child.stderr),
      once(child, 'exit'),
    ]);

    return { status, stdout, stderr };
  }
}

/** A fresh trial for each test of the file. All traffic is held against the protocol's schema. */
export function useTrial() {
  const trial = new Trial();

  beforeEach(() => trial.start());

  afterEach(async () => {
    const breaches = trial.agents.flatMap(schemaBreaches);

    await trial.stop();
    expect(breaches).toEqual([]);
  });

  return trial;
}
