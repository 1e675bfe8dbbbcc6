import { setFlagsFromString } from 'node:v8';

/** By then the code of a first turn has usually run. Editors may kill Berth before it can exit. */
const SAVE_AFTER_MS = 60_000;

/**
 * V8 gives a function inline caches only once it has run often, but most of a turn's code runs once
 * a prompt. Giving them at once takes about a quarter off a prompt's overhead.
 */
function setEagerInlineCaches(isEager: boolean): void {
  setFlagsFromString(`--${isEager ? 'no-' : ''}lazy-feedback-allocation`);
}

/** Call this after Node's own modules have loaded, because a changed flag voids their bytecode. */
export function tuneV8(saveBytecode: (() => void) | undefined): void {
  setEagerInlineCaches(true);
  if (!saveBytecode) return;

  const save = (): void => {
    process.off('exit', save);

    // Bytecode fits only the flags that it was stored under, which must be those of a fresh start.
    setEagerInlineCaches(false);
    saveBytecode();
    setEagerInlineCaches(true);
  };

  process.on('exit', save);
  setTimeout(save, SAVE_AFTER_MS).unref();
}
