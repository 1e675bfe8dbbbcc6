import type * as acp from '@agentclientprotocol/sdk/unstable';
import { Failure } from '../../domain/base/failure.js';
import type { AccountPort } from '../../ports/account.js';

/** How to run `berth login` in a terminal. */
export interface LoginCommand {
  readonly command: string;
  readonly args: readonly string[];
}

const LOGIN = {
  id: 'login',
  name: 'Set up a model provider',
  description: 'Runs `berth login` in a terminal, to store a key or name a local server.',
};

const RELOAD = {
  id: 'reload',
  name: 'Read the configuration again',
  description: 'After you have run `berth login` or edited config.json yourself.',
};

const OFFLINE = {
  id: 'offline',
  name: 'Try Berth without a model',
  description: 'Uses builtin/offline, a rule-based stand-in that needs no key.',
};

export function authMethods(
  editor: acp.ClientCapabilities,
  login?: LoginCommand,
): acp.AuthMethod[] {
  const hasTerminal = editor.auth?.terminal === true;
  const hasOlderTerminal = editor._meta?.['terminal-auth'] === true;
  if (!login || (!hasTerminal && !hasOlderTerminal)) return [RELOAD, OFFLINE];

  const method = { ...LOGIN, _meta: { 'terminal-auth': { label: 'berth login', ...login } } };

  // The editor adds a terminal method's arguments to the command that it starts Berth with.
  return [hasTerminal ? { ...method, type: 'terminal', args: ['login'] } : method, RELOAD, OFFLINE];
}

/** Signs one editor in and out, and tells it when that changes its state. */
export class SignIn {
  /** The state as the editor would last have seen it. Not looked up until it takes an interest. */
  private known: string | undefined;

  constructor(
    private readonly account: AccountPort,
    private readonly announce: (status: acp.AuthStatusResponse) => Promise<void>,
    private readonly isServer = false,
  ) {}

  async status(): Promise<acp.AuthStatusResponse> {
    const { state, providers } = await this.account.status();
    const status = { state, accounts: providers.map((label) => ({ label })) };

    this.known = JSON.stringify(status);

    return status;
  }

  async authenticate(methodId: string): Promise<void> {
    if (methodId === OFFLINE.id) return this.change(() => this.account.useOffline());

    if (methodId === LOGIN.id || methodId === RELOAD.id) {
      return this.change(() => this.account.refresh());
    }

    throw new Failure(
      'invalid_input',
      `There is no sign-in method ${JSON.stringify(methodId)}. Use one from the initialize response.`,
    );
  }

  async logout(): Promise<void> {
    if (this.isServer) {
      throw new Failure(
        'invalid_input',
        'The keys are the server\'s, and all its clients use them. To remove them, run "berth logout" there.',
      );
    }

    return this.change(() => this.account.logout());
  }

  /** The state also changes behind the editor's back, as when `berth login` runs in a terminal. */
  async announceChange(): Promise<void> {
    const before = this.known;
    if (before === undefined) return;

    const status = await this.status();
    if (this.known !== before) await this.announce(status);
  }

  private async change(action: () => Promise<void>): Promise<void> {
    if (this.known === undefined) await this.status();

    try {
      await action();
    } finally {
      await this.announceChange();
    }
  }
}
