import { digest } from '../base/text/digest.js';

const JITTER = 0.2;
const STEPS = 1000;

/**
 * The wait before `attempt`, counting from 2. The jitter keeps sessions that failed together from
 * retrying together; deriving it from the session and the attempt keeps it reproducible.
 */
export function retryDelayMs(sessionId: string, attempt: number, firstDelayMs: number): number {
  const hash = digest(`${attempt}:${sessionId}`).replaceAll('-', '').slice(-6);
  const spread = (2 * (parseInt(hash, 36) % (STEPS + 1))) / STEPS - 1;

  return Math.round(firstDelayMs * 2 ** (attempt - 2) * (1 + JITTER * spread));
}
