import { setTimeout as sleep } from 'node:timers/promises';

/** Sessions get this long to stop. Everything is already stored, so exiting sooner loses nothing. */
const SHUTDOWN_MS = 4000;

/** What is left for the disk by then is small, such as the last lines of the log. */
const DISK_MS = 1000;
const CHECK_MS = 2;

function isDiskBusy(): boolean {
  return process.getActiveResourcesInfo().some((name) => /^(?:FSReq|CloseReq)/.test(name));
}

function exitNow(): never {
  // Node's exit waits for every disk call, and so for ever if one hangs. This hook comes last.
  if (isDiskBusy()) process.once('exit', () => process.kill(process.pid, 'SIGKILL'));

  return process.exit();
}

/** Ends the process once its disk calls have returned, or have had their time. */
export async function exit(): Promise<never> {
  const giveUpAt = Date.now() + DISK_MS;

  while (isDiskBusy() && Date.now() < giveUpAt) await sleep(CHECK_MS);

  return exitNow();
}

/**
 * Calls `stop` on a signal to end, and exits if that takes too long. Returns the handler. With
 * `drain`, the first signal calls only that.
 */
export function stopOnSignals(stop: () => void, drain?: () => void): () => void {
  const shutDown = (): void => {
    setTimeout(exitNow, SHUTDOWN_MS);
    stop();
  };

  let next = drain ?? shutDown;

  for (const signal of ['SIGTERM', 'SIGINT', 'SIGHUP']) {
    process.on(signal, () => {
      next();
      next = shutDown;
    });
  }

  return shutDown;
}
