import type * as acp from '@agentclientprotocol/sdk/experimental/v2/unstable';
import type { ExitStatus } from '../../../domain/base/events/cards.js';
import { toExitCode } from '../updates.js';
import type { Cancellables } from './cancellables.js';

type Notification = acp.UpdateSessionNotification;

/** The terminals of one session's commands, each under the id of the call that started it. */
export class Terminals {
  /** The sessions that show each running one. A subagent's background command is also its parent's. */
  private readonly running = new Map<string, Set<string>>();

  constructor(private readonly cancellables: Cancellables) {}

  open(
    sessionId: string,
    terminalId: string,
    about: Pick<acp.TerminalUpdate, 'command' | 'cwd'>,
  ): Notification[] {
    const shownIn = this.running.get(terminalId) ?? new Set();
    if (shownIn.has(sessionId)) return [];

    this.running.set(terminalId, shownIn.add(sessionId));

    const capabilities = this.cancellables.offer({ sessionId, terminalId });

    return [
      {
        sessionId,
        update: { sessionUpdate: 'terminal_update', terminalId, ...about, capabilities },
      },
    ];
  }

  write(sessionId: string, terminalId: string, text: string): Notification[] {
    const data = Buffer.from(text).toString('base64');

    return [{ sessionId, update: { sessionUpdate: 'terminal_output_chunk', terminalId, data } }];
  }

  /** To every session that shows it. One that has ended takes no more. */
  writeAll(terminalId: string, text: string): Notification[] {
    const shownIn = this.running.get(terminalId) ?? [];

    return [...shownIn].flatMap((sessionId) => this.write(sessionId, terminalId, text));
  }

  /** Takes on one that the editor was shown before it resumed the session. Returns whether it is such. */
  adopt(sessionId: string, terminalId: string): boolean {
    const isLeft =
      !this.running.has(terminalId) && this.cancellables.has({ sessionId, terminalId });
    if (isLeft) this.running.set(terminalId, new Set([sessionId]));

    return isLeft;
  }

  /** Only the first word of its end counts. */
  exit(terminalId: string, { code, signal }: ExitStatus): Notification[] {
    const shownIn = this.running.get(terminalId) ?? [];
    const exitStatus = { exitCode: toExitCode(code), signal };

    this.running.delete(terminalId);

    return [...shownIn].map((sessionId) => {
      const capabilities = this.cancellables.withdraw({ sessionId, terminalId });

      return {
        sessionId,
        update: { sessionUpdate: 'terminal_update', terminalId, exitStatus, capabilities },
      };
    });
  }
}
