import type { ClientCapabilities } from '@agentclientprotocol/sdk/unstable';
import { waitAtMost } from '../domain/base/async.js';
import { isFailure } from '../domain/base/failure.js';
import { AgentConnection } from './agent/agent-connection.js';
import type { ClientSide } from './agent/agent-link.js';
import { launchFor } from './agent/agent-process.js';
import { versionsFor } from './agent/handshake.js';
import type { Asker } from './ask/asker.js';
import { Interactions } from './ask/interactions.js';
import { CLIENT_LIMITS } from './limits.js';
import { badUsage, type ClientOptions } from './options.js';
import { serveFiles } from './serve/served-files.js';
import { ServedTerminals } from './serve/served-terminals.js';
import type { ClientServices } from './services.js';
import { AgentSession } from './session/agent-session.js';
import { SessionCatalog } from './session/session-catalog.js';
import { currentName, Settings, type Setting } from './session/settings.js';
import { label } from './view/layout.js';
import { jsonLine } from './view/plain-display.js';
import { describeAuth, describeUsage } from './view/status-text.js';
import type { Transcript } from './view/transcript.js';
import type { Update } from './view/updates.js';

/** What agents call the modes that allow no more than their new sessions do. */
const CAREFUL_MODES = ['default', 'plan', 'read-only'];

export interface ClientSetup {
  readonly options: ClientOptions;
  readonly services: ClientServices;
  readonly version: string;
}

/** The user's side of a conversation. */
interface UserInterface {
  readonly transcript: Transcript;
  /** Absent when there is nobody to ask. */
  readonly asker?: Asker;
  /** Whether a program that signs the user in could be given the terminal. */
  readonly hasTerminal: boolean;
  /** Whether a reopened session's history is shown. */
  readonly wantsHistory: boolean;
}

/** One agent, the session that is open with it, and all that the client serves it. */
export class Conversation {
  readonly connection: AgentConnection;
  readonly catalog: SessionCatalog;
  readonly interactions: Interactions;
  session: AgentSession;
  private readonly terminals: ServedTerminals;
  private opening?: { readonly showsHistory: boolean; readonly previousId: string };

  constructor(
    private readonly setup: ClientSetup,
    private readonly ui: UserInterface,
  ) {
    const { options, services } = setup;

    this.terminals = new ServedTerminals(services, options.cwd, ui.transcript.cards);
    this.interactions = new Interactions(
      ui.transcript,
      ui.asker,
      () => this.session,
      () => this.connection.takes('berth/reason'),
    );
    this.connection = new AgentConnection(
      launchFor(options),
      this.clientSide(),
      services.clock,
      versionsFor(options),
    );
    this.catalog = new SessionCatalog(this.connection, options, services.mcpServers);
    this.session = new AgentSession(this.connection, services.clock);
  }

  async connect(): Promise<void> {
    const { connection, setup } = this;
    await connection.initialize(this.capabilities(), setup.version);

    if (setup.options.allow && !connection.takes('berth/permissions')) {
      throw badUsage(
        `${label(connection.name)} does not take --allow. Use --mode, or its own settings.`,
      );
    }
  }

  /** Opens the session that the options name, in their mode and with their model. */
  async openFirst(): Promise<void> {
    const { options } = this.setup;
    await this.open(options.continue ? await this.catalog.latest() : options.session, options.mode);

    // Berth has the model of its new sessions from its environment, but a server passes over one that it lacks.
    const hasModel =
      options.agent === undefined && options.connect === undefined && this.session.isBlank;

    try {
      if (options.model !== undefined && !hasModel) await this.session.set('model', options.model);
      if (options.mode !== undefined) await this.session.set('mode', options.mode);
    } catch (error) {
      throw isFailure(error, 'invalid_input') ? badUsage(error.message) : error;
    }
  }

  /** Moves to a new session. `--mode` beats the configured mode there too. */
  async openNew(): Promise<void> {
    const { mode } = this.setup.options;

    await this.open();
    if (mode !== undefined) await this.session.set('mode', mode);
  }

  /**
   * Moves to a stored session, or to a new one. If that fails, the present one stays open. `mode` is
   * the one that the caller is going to set.
   */
  async open(sessionId?: string, mode?: string): Promise<void> {
    const previous = this.session;
    const previousCards = this.ui.transcript.cards.openIds;
    const session = new AgentSession(this.connection, this.setup.services.clock, sessionId);

    this.session = session;
    this.opening = {
      showsHistory: this.ui.wantsHistory && previous.id !== session.id,
      previousId: previous.id,
    };

    try {
      const response = await (sessionId
        ? this.catalog.reopen(sessionId, mode)
        : this.create(session));
      session.takeOpening(response);
    } catch (error) {
      this.session = previous;
      throw error;
    } finally {
      this.opening = undefined;
    }

    if (previous.id === session.id) return;

    this.endCards(previousCards);
    await this.release(previous);

    if (sessionId && mode === undefined) await this.checkInheritedMode();
  }

  /** Opens the present session afresh, if the agent can, without showing its history again. */
  async reopen(): Promise<void> {
    const { id, isBlank, settings } = this.session;
    const mode = settings.find('mode')?.current;
    if (!isBlank && !this.catalog.canReopen) return;

    await this.open(isBlank ? undefined : id, mode);

    // To the user it is the same session, also where a new one has taken a blank one's place.
    if (mode !== undefined && this.session.settings.find('mode')) {
      await this.session.set('mode', mode);
    }
  }

  async change(setting: string, value: string): Promise<void> {
    this.announce(await this.session.set(setting, value));
  }

  /** What a terminal has in its status line. */
  noteUsage(): void {
    const { usage } = this.session;

    if (usage?.used) this.ui.transcript.note(describeUsage(usage));
  }

  /** For a session that is being left. The work of a shared one is not interrupted by that. */
  endCards(ids?: readonly string[]): void {
    this.ui.transcript.cards.interrupt(ids, this.setup.options.shared ? 'left' : 'interrupted');
  }

  /** Closes the session in good order. Without this, the agent keeps its waiting input. */
  async leave(): Promise<void> {
    // The end of the connection lets go of a shared one, and waits for no server.
    if (!this.setup.options.shared) await this.release(this.session);
  }

  /** Ends the agent and every command that was run for it. */
  async dispose(): Promise<void> {
    const commandsEnded = this.terminals.dispose().then(() => this.setup.services.dispose());

    await Promise.all([this.connection.close(), commandsEnded]);
  }

  private async create(session: AgentSession): ReturnType<SessionCatalog['create']> {
    const response = await this.catalog.create();
    session.id = response.sessionId;

    return response;
  }

  /** A stored session does not hand on a freer mode than a new one's. A live one's is named. */
  private async checkInheritedMode(): Promise<void> {
    const { session, connection, ui, setup } = this;
    const mode = session.settings.find('mode')?.current;
    if (mode === undefined) return;

    if (!connection.takes('berth/permissions') && !CAREFUL_MODES.includes(mode)) {
      // ACP tells of the mode of new sessions only by making one.
      const created = await this.catalog.create();
      const usual = new Settings(created).find('mode')?.current;

      // An agent with one session gives the same id again, and that one must not be deleted.
      if (created.sessionId !== session.id)
        await this.release({ id: created.sessionId, isBlank: true });

      if (usual !== undefined) await this.change('mode', usual);
    } else if (mode !== 'default' || setup.options.shared) {
      ui.transcript.noteAfterMessage(`This session is in ${label(mode)} mode.`);
    }
  }

  private async release({ id, isBlank }: Pick<AgentSession, 'id' | 'isBlank'>): Promise<void> {
    const { catalog } = this;
    if (id === '') return;

    const released = this.setup.options.shared
      ? catalog.detach(id)
      : catalog
          .close(id)
          .then(() => (isBlank && catalog.canDelete ? catalog.delete(id) : undefined));

    await waitAtMost(this.setup.services.clock, CLIENT_LIMITS.agentStopSeconds * 1000, released);
  }

  private clientSide(): ClientSide {
    const { transcript, wantsHistory } = this.ui;
    const { options, services } = this.setup;

    return {
      questions: this.interactions,
      wantsHistory,
      receive: (sessionId, updates, sent) => this.receive(sessionId, updates, sent),
      noteAuth: (status) => transcript.note(describeAuth(status)),
      warn: (text) => transcript.note(text, 'warning'),

      serve: (app) => {
        if (options.shared) return;

        serveFiles(app, services.files, options.cwd);
        this.terminals.serve(app);
      },
    };
  }

  private capabilities(): ClientCapabilities {
    const { asker, hasTerminal } = this.ui;

    // A shared turn has to outlive this client, so it must not depend on its files and terminals.
    const serves = !this.setup.options.shared;

    // Without forms, Berth declines some questions itself, and this client would not hear of them.
    const forms = this.setup.options.agent === undefined && { elicitation: { form: {} } };

    // ACP carries only text, so Berth does better to go to the disk itself: there are no buffers.
    const servesFiles = serves && this.setup.options.agent !== undefined;

    return {
      fs: { readTextFile: servesFiles, writeTextFile: servesFiles },
      terminal: serves,
      auth: { terminal: hasTerminal },
      plan: {},
      session: { compaction: {}, notices: {}, configOptions: { boolean: {} } },
      ...(asker ? { elicitation: { form: {}, url: {} } } : forms),
      _meta: {
        terminal_output: true,
        'terminal-auth': hasTerminal,
        'berth/other': true,
        ...(!asker && { 'berth/unattended': true }),
      },
    };
  }

  private receive(sessionId: string, updates: readonly Update[], sent?: object): void {
    if (!this.isOpenSession(sessionId)) return;

    const { transcript } = this.ui;
    const { session } = this;
    const oldTitle = session.title;
    const changed = updates.flatMap((update) => session.apply(update));

    const isHistory = this.opening && !session.isBlank;
    if (isHistory && !this.opening?.showsHistory) return;

    if (sent && this.setup.options.json) process.stdout.write(jsonLine(sessionId, sent));

    for (const update of updates) {
      if (!this.opening) session.followStream(update);
      transcript.show(update);
    }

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
      this.ui.transcript.note(label(`${setting.name}: ${currentName(setting)}`));
    }
  }
}
