import type { CheckpointPort } from '../../../ports/checkpoints.js';
import type { GitCheckpointsOptions } from './git-checkpoints.js';
import { Neighbours } from './neighbours.js';

/** Loads nothing until a session runs a command, undoes one or is forked. */
export function lazyCheckpoints(options: GitCheckpointsOptions): CheckpointPort {
  let loading: Promise<CheckpointPort> | undefined;

  const port = (): Promise<CheckpointPort> =>
    (loading ??= import('./git-checkpoints.js').then((made) => new made.GitCheckpoints(options)));

  return {
    take: async (scope, signal) => (await port()).take(scope, signal),
    firstUncovered: async (...args) => (await port()).firstUncovered(...args),
    noteEdit: (realPaths) => new Neighbours(options.home, options.sessionId).tell(realPaths),
    contentOf: async (version, signal) => (await port()).contentOf(version, signal),
    inherit: async (sessionId) => (await port()).inherit(sessionId),
    dispose: async () => (await loading)?.dispose(),
  };
}
