import { MemoryDisk } from '../../src/adapters/memory/memory-disk.js';
import { MemoryFileSystem } from '../../src/adapters/memory/memory-file-system.js';
import { MemoryGrantStore } from '../../src/adapters/memory/memory-grant-store.js';
import { MemoryTerminal } from '../../src/adapters/memory/memory-terminal.js';
import type { InteractionRequest } from '../../src/domain/base/events/interactions.js';
import type { Mode } from '../../src/domain/base/events/values.js';
import { isFailure } from '../../src/domain/base/failure.js';
import type { Access } from '../../src/domain/permissions/access.js';
import {
  PermissionGate,
  type SessionPolicy,
} from '../../src/domain/permissions/permission-gate.js';
import { isSecretFile } from '../../src/domain/permissions/secrets.js';
import type { StartedLine } from '../../src/domain/permissions/started-lines.js';
import type { Workspace } from '../../src/domain/workspace/workspace.js';

const TOOLS = {
  read: 'read_file',
  edit: 'edit_file',
  command: 'run_command',
  fetch: 'fetch_url',
  external: 'mcp__db__query',
  internal: 'update_plan',
};

export const read = (path: string): Access => ({ type: 'read', path });
export const edit = (path: string): Access => ({ type: 'edit', path });
export const run = (command: string): Access => ({ type: 'command', command });
export const fetchOf = (url: string): Access => ({ type: 'fetch', url });

interface Setup {
  mode?: Mode;
  allow?: string[];
  ask?: string[];
  deny?: string[];
  environment?: Record<string, string>;
  policy?: SessionPolicy;
  started?: StartedLine[];
  workspace?: Partial<Workspace>;
}

/** A gate for the project `/w`, with a user who gives `user.answer` and notes each request. */
export function setUpGate({
  mode = 'default',
  allow = [],
  ask = [],
  deny = [],
  policy,
  ...more
}: Setup = {}) {
  const disk = new MemoryDisk({ '/w/a.ts': '', '/w/.env': '', '/outside/b.ts': '' });
  const grants = new MemoryGrantStore();
  const gate = new PermissionGate({
    rules: { allow, ask, deny },
    grants,
    home: '/u/state',
    userHome: '/u',
    environment: { XDG_CONFIG_HOME: '/u/xdg', ...more.environment },
    startedLines: () => more.started ?? [],
    policy,
  });
  const requests: Extract<InteractionRequest, { kind: 'permission' }>[] = [];
  const user = { mode, answer: 'reject_once', meanwhile: () => {} };

  const workspace: Workspace = {
    cwd: '/w',
    roots: ['/w', '/extra'],
    disk,
    files: new MemoryFileSystem(),
    terminal: new MemoryTerminal(),
    ...more.workspace,
  };

  const call = (toolName: string) =>
    gate.forCall({
      toolName,
      workspace,
      mode: () => user.mode,

      firstUncovered: async (doomed) =>
        workspace.checkpoints?.firstUncovered(
          { roots: workspace.roots, isPrivate: isSecretFile, holdsSecret: () => false },
          doomed,
          new AbortController().signal,
        ),

      async ask(request) {
        if (request.kind === 'permission') requests.push(request);
        user.meanwhile();

        return user.answer === 'cancelled'
          ? { type: 'cancelled' }
          : { type: 'selected', optionId: user.answer };
      },
    });

  const isAllowed = (access: Access, answer: string, tool = TOOLS[access.type]) => {
    user.answer = answer;

    return call(tool)
      .authorize(access)
      .then(
        () => true,
        (error) => (isFailure(error, 'permission_denied') ? false : Promise.reject(error)),
      );
  };

  /** What happens to the access before the user has a say. */
  const verdict = async (access: Access, tool?: string) => {
    const asked = requests.length;
    if (await isAllowed(access, 'reject_once', tool)) return 'yes';

    return requests.length > asked ? 'ask' : 'refuse';
  };

  return {
    gate,
    tree: disk.tree,
    disk,
    grants,
    workspace,
    requests,
    user,
    call,
    isAllowed,
    verdict,
  };
}
