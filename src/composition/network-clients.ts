import { LineTransport } from '../adapters/acp/line-transport.js';
import { serveAcp } from '../adapters/acp/serve-acp.js';
import { HostClient } from '../adapters/host/client/host-client.js';
import type { Dialer } from '../adapters/host/client/host-connector.js';
import { type Greeting, thisMachine } from '../adapters/websocket/greeting.js';
import type { Link } from '../adapters/websocket/link.js';
import { messageOf } from '../domain/base/failure.js';
import type { Attachment } from '../domain/view/attachment.js';
import type { AttachmentFactory } from '../domain/view/connection.js';
import type { AccountPort } from '../ports/account.js';
import type { Environment } from '../ports/configuration.js';
import type { Adapters } from './adapters.js';
import { attachmentFactory } from './attachment-container.js';
import { linkSourceOf } from './client-container.js';
import { portable } from './host-access.js';

interface NetworkClientsDependencies {
  readonly adapters: Adapters;
  readonly version: string;
  readonly dialer: Dialer;
  /** With the server's own variables, and these besides. */
  readonly openAccount: (
    variables: Environment,
  ) => Promise<AccountPort & { readonly environment: Environment }>;
}

/**
 * The clients of a server. Each is a client of the host too, also where that is this process, so
 * the host's rules hold for all alike: none holds up a turn, or sees another's terminals.
 */
export class NetworkClients {
  private readonly attachments = new Map<Attachment, Link>();

  constructor(private readonly dependencies: NetworkClientsDependencies) {}

  /** Whether any is still owed the end of a turn. */
  get areBusy(): boolean {
    return [...this.attachments.keys()].some(({ session }) => session.isBusy);
  }

  serve(link: Link, greeting?: Greeting): void {
    const { logger } = this.dependencies.adapters;

    link.on('presence', () => {
      for (const attachment of this.heldBy(link)) attachment.setAway(link.isAway);
    });

    this.converse(link, greeting)
      .catch((error: unknown) =>
        logger.log('error', 'A connection failed', { cause: messageOf(error) }),
      )
      .finally(() => link.destroy());
  }

  /** Whether a link that is cut off has work under way. */
  isWorthKeeping(link: Link): boolean {
    return this.heldBy(link).some(
      ({ session }) => session.isBusy || session.position.hasBackgroundWork,
    );
  }

  private heldBy(link: Link): Attachment[] {
    return [...this.attachments].flatMap(([attachment, holder]) =>
      holder === link ? [attachment] : [],
    );
  }

  private async converse(link: Link, greeting: Greeting | undefined): Promise<void> {
    const { adapters, version, dialer, openAccount } = this.dependencies;
    const { clock, ids, logger, limits, redactor } = adapters;
    const account = await openAccount(greeting?.refusesFallback ? { BERTH_FALLBACK: 'none' } : {});
    if (link.destroyed) return;

    const runtime = new HostClient({ ...adapters, dialer, version, portable });

    const server = serveAcp({
      clock,
      ids,
      logger,
      limits,
      redactor,
      version,
      runtime,
      account,
      environment: () => account.environment,
      protocol: greeting?.protocol,
      network: { isElsewhere: greeting?.machine !== thisMachine(), isBridge: Boolean(greeting) },
      connect: (rules) => new LineTransport({ input: link, output: link, ...rules }),
      createAttachment: this.factoryFor(link),
    });

    await server.closed.finally(() => runtime.dispose());
  }

  private factoryFor(link: Link): AttachmentFactory {
    const { adapters } = this.dependencies;
    const create = attachmentFactory(adapters, linkSourceOf(adapters));

    return (...seed) => {
      const attachment = create(...seed);

      // Whoever joins may have just left another device, whose socket is still open.
      for (const [{ sessionId }, holder] of this.attachments) {
        if (sessionId === attachment.sessionId && holder !== link) holder.probe();
      }

      if (link.isAway) attachment.setAway(true);
      this.attachments.set(attachment, link);
      void attachment.session.ended.then(() => this.attachments.delete(attachment));

      return attachment;
    };
  }
}
