import type { SandboxPort } from '../../../ports/sandbox.js';
import type { LocalSandboxOptions } from './local-sandbox.js';

export const HAS_SANDBOX = ['linux', 'darwin'].includes(process.platform);

/** Loads and starts nothing until a command is to be confined. */
export function lazySandbox(options: LocalSandboxOptions): SandboxPort {
  let sandbox: SandboxPort | undefined;

  const port = async (): Promise<SandboxPort> => {
    const { LocalSandbox } = await import('./local-sandbox.js');

    return (sandbox ??= new LocalSandbox(options));
  };

  return {
    obstacleTo: async (terminal, roots, signal) =>
      (await port()).obstacleTo(terminal, roots, signal),
    start: async (terminal, request, signal) => (await port()).start(terminal, request, signal),
    excuse: async (paths) => sandbox?.excuse(paths) ?? (() => Promise.resolve()),
    dispose: async () => sandbox?.dispose(),
  };
}
