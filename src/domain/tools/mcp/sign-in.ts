import type { ClockPort } from '../../../ports/clock.js';
import type { McpServer } from '../../../ports/configuration.js';
import type { McpSignIns } from '../../../ports/mcp.js';
import { withChildAbort } from '../../base/async.js';
import { Failure } from '../../base/failure.js';
import type { Limits } from '../../base/limits.js';

export interface SignInServices {
  readonly signIns: Pick<McpSignIns, 'login' | 'logout'>;
  readonly clock: ClockPort;
  readonly limits: Limits;
}

/** Signs in within the time allowed. Even when stopped, it waits until the port is free again. */
export function signIn(
  server: McpServer,
  { signIns, clock, limits }: SignInServices,
  onLink: (url: string) => void,
  signal: AbortSignal,
): Promise<void> {
  const seconds = limits.mcpSignInSeconds;

  return withChildAbort(signal, (attempt) => {
    const unschedule = clock.schedule(seconds * 1000, () =>
      attempt.abort(new Failure('timeout', `No answer came within ${seconds} s`)),
    );

    return signIns.login(server, onLink, attempt.signal).finally(unschedule);
  });
}
