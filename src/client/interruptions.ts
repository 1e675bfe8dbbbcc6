const LEAVING_SIGNALS = ['SIGTERM', 'SIGHUP'] as const;

interface InterruptionHandlers {
  /** Ctrl-C, where it arrives as a signal. */
  readonly interrupt: () => void;
  /** The process was told to end, or its terminal has gone. */
  readonly terminate: () => void;
  /** Nobody reads the output any more. */
  readonly closedPipe: () => void;
}

/** Takes over the ways in which the process would end abruptly. Returns how to hand them back. */
export function watchInterruptions({
  interrupt,
  terminate,
  closedPipe,
}: InterruptionHandlers): () => void {
  process.on('SIGINT', interrupt);
  process.stdout.on('error', closedPipe);
  for (const signal of LEAVING_SIGNALS) process.on(signal, terminate);

  return () => {
    process.off('SIGINT', interrupt);
    process.stdout.off('error', closedPipe);
    for (const signal of LEAVING_SIGNALS) process.off(signal, terminate);
  };
}
