// One listener serves all sessions, since Node warns about more than ten.
const actions = new Set<() => void>();

function runActions(): void {
  for (const action of actions) action();
}

/** Runs a synchronous last resort if the process exits. Returns how to call it off. */
export function onProcessExit(action: () => void): () => void {
  if (actions.size === 0) process.on('exit', runActions);
  actions.add(action);

  return () => {
    if (actions.delete(action) && actions.size === 0) process.off('exit', runActions);
  };
}
