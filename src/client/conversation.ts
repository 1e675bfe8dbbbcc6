import {
  client,
  type ClientApp,
  type ClientCapabilities,
  type SessionNotification,
} from '@agentclientprotocol/sdk/unstable';
import { waitAtMost } from '../domain/async/time.js';
import { isFailure } from '../domain/failure.js';
import { AgentLink } from './agent/agent-link.js';
import { launchFor } from './agent/launch.js';
import type { Asker } from './ask/asker.js';
import { Interactions } from './ask/interactions.js';
import { CLIENT_LIMITS } from './limits.js';
import { badUsage, type ClientOptions } from './options.js';
import { serveFiles } from './serve/served-files.js';
import { ServedTerminals } from './serve/served-terminals.js';
import type { ClientServices } from './services.js';
import { ClientSession } from './session/client-session.js';
import { SessionCatalog } from './session/session-catalog.js';
import { currentName, Settings, type Setting } from './session/settings.js';
import { label } from './view/layout.js';
import { describeAuth } from './view/status-text.js';
import type { Transcript } from './view/transcript.js';

export interface ClientSetup {
  readonly options: ClientOptions;
  readonly services: ClientServices;
  readonly version: string;
}

/** The user's side of a conversation. */
export interface Audience {
  readonly transcript: Transcript;
  /** Absent when there is nobody to ask. */
  readonly asker?: Asker;
  /** Whether a program that signs the user in could be given the terminal. */
  readonly hasTerminal: boolean;
  /** Whether a reopened session's history is shown. */
  readonly wantsHistory: boolean;
  readonly onUpdate?: (notification: SessionNotification) => void;
}

/** One agent, the session that is open with it, and all that the client serves it. */
export class Conversation {
  readonly link: AgentLink;
  readonly catalog: SessionCatalog;
  session: ClientSession;
  private readonly terminals: ServedTerminals;
  private opening?: { readonly showsHistory: boolean; readonly previousId: string };

  constructor(
    private readonly setup: ClientSetup,
    private readonly audience: Audience,
  ) {
    const { options, services } = setup;

    this.terminals = new ServedTerminals(services, options.cwd, audience.transcript.cards);
    this.link = new AgentLink(launchFor(options), this.createApp(), services.clock);
    this.catalog = new SessionCatalog(this.link, options.cwd, services.mcpServers);
    this.session = new ClientSession(this.link, services.clock);
  }

  connect(): Promise<void> {
    return this.link.initialize(this.capabilities(), this.setup.version);
  }

  /** Opens the session that the options name, in their mode and with their model. */
  async openFirst(): Promise<void> {
    const { options } = this.setup;
    await this.open(options.continue ? await this.catalog.latest() : options.session);

    // Berth has the model of its new sessions from its environment.
    const hasModel = options.agent === undefined && this.session.isBlank;

    try {
      if (options.model !== undefined && !hasModel) await this.session.set('model', options.model);
      if (options.mode !== undefined) await this.session.set('mode', options.mode);
    } catch (error) {
      throw isFailure(error, 'invalid_input') ? badUsage(error.message) : error;
    }
  }

  /** Moves to a stored session, or to a new one. If that fails, the present one stays open. */
  async open(sessionId?: string): Promise<void> {
    const { cards } = this.audience.transcript;
    const previous = this.session;
    const previousCards = cards.openIds;
    const session = new ClientSession(this.link, this.setup.services.clock, sessionId);

    this.session = session;
    this.opening = {
      showsHistory: this.audience.wantsHistory && previous.id !== session.id,
      previousId: previous.id,
    };

    try {
      const response = await (sessionId ? this.catalog.reopen(sessionId) : this.create(session));
      session.settings = new Settings(response);
    } catch (error) {
      this.session = previous;
      throw error;
    } finally {
      this.opening = undefined;
    }

    if (previous.id === session.id) return;

    cards.interrupt(previousCards);
    await this.release(previous);
  }

  /** Opens the present session afresh, if the agent can, without showing its history again. */
  async reopen(): Promise<void> {
    const { id, isBlank, settings } = this.session;
    const mode = settings.find('mode')?.current;
    if (!isBlank && !this.catalog.canReopen) return;

    await this.open(isBlank ? undefined : id);

    // To the user it is the same session, also where a new one has taken a blank one's place.
    if (mode !== undefined && this.session.settings.find('mode')) {
      await this.session.set('mode', mode);
    }
  }

  async change(setting: string, value: string): Promise<void> {
    this.announce(await this.session.set(setting, value));
  }

  /** Closes the session in good order. Without this, the agent keeps its waiting input. */
  leave(): Promise<void> {
    return this.release(this.session);
  }

  /** Ends the agent and every command that was run for it. */
  async dispose(): Promise<void> {
    const commandsEnded = this.terminals.dispose().then(() => this.setup.services.dispose());

    await Promise.all([this.link.close(), commandsEnded]);
  }

  private async create(session: ClientSession): ReturnType<SessionCatalog['create']> {
    const response = await this.catalog.create();
    session.id = response.sessionId;

    return response;
  }

  private async release({ id, isBlank }: ClientSession): Promise<void> {
    // Closing a shared session would stop its turn for everyone.
    if (id === '' || this.setup.options.shared) return;

    const released = this.catalog
      .close(id)
      .then(() => (isBlank && this.catalog.canDelete ? this.catalog.delete(id) : undefined));

    await waitAtMost(this.setup.services.clock, CLIENT_LIMITS.agentStopSeconds * 1000, released);
  }

  private createApp(): ClientApp {
    const { transcript, asker } = this.audience;
    const app = client({ name: 'berth' })
      .onNotification('session/update', ({ params }) => this.receive(params))
      .onNotification('auth/status_update', ({ params }) => transcript.note(describeAuth(params)));

    new Interactions(transcript, asker, () => this.session, this.setup.options.cwd).serve(app);

    if (!this.setup.options.shared) {
      serveFiles(app, this.setup.services.files);
      this.terminals.serve(app);
    }

    return app;
  }

  private capabilities(): ClientCapabilities {
    const { asker, hasTerminal } = this.audience;

    // A shared turn has to outlive this client, so it must not depend on its files and terminals.
    const serves = !this.setup.options.shared;

    return {
      fs: { readTextFile: serves, writeTextFile: serves },
      terminal: serves,
      auth: { terminal: hasTerminal },
      plan: {},
      session: { compaction: {}, notices: {}, configOptions: { boolean: {} } },
      ...(asker && { elicitation: { form: {}, url: {} } }),
      _meta: { terminal_output: true, 'terminal-auth': hasTerminal },
    };
  }

  private receive(notification: SessionNotification): void {
    if (!this.isOpenSession(notification.sessionId)) return;

    const { transcript, onUpdate } = this.audience;
    const { session } = this;
    const { update } = notification;
    const oldTitle = session.title;
    const changed = session.apply(update);

    const isHistory = this.opening && !session.isBlank;
    if (isHistory && !this.opening?.showsHistory) return;

    if (!this.opening) session.followStream(update);

    onUpdate?.(notification);
    transcript.show(update);
    if (this.opening) return;

    this.announce(changed);

    if (session.title && session.title !== oldTitle && session.hasOwnTitle) {
      transcript.note(`Title: ${label(session.title)}`);
    }
  }

  /** A new session may be heard from before its id is known. */
  private isOpenSession(sessionId: string): boolean {
    const { id } = this.session;

    return id === '' ? sessionId !== this.opening?.previousId : sessionId === id;
  }

  private announce(changed: readonly Setting[]): void {
    for (const setting of changed) {
      this.audience.transcript.note(label(`${setting.name}: ${currentName(setting)}`));
    }
  }
}
