import type { Grant, GrantStorePort } from '../../../ports/grant-store.js';
import type { ProjectTrust } from '../../agent/project-trust.js';
import { code } from '../../base/text/format.js';
import { describeScope, keyOf } from '../../permissions/grant.js';
import { fileTrustedBy } from '../../permissions/trust-grant.js';
import { realPathOf } from '../../permissions/workspace-paths.js';
import { displayPath } from '../../workspace/paths.js';
import type { ActionCommand } from './command.js';

const USAGE = 'Take one back with `/grants revoke NUMBER`, or all with `/grants revoke all`.';

function describe(grant: Grant, project: string, trust: ProjectTrust): string {
  const file = fileTrustedBy(grant);

  if (file !== undefined) {
    const lapse = trust.hasLapsed(grant) ? ' (lapsed, as it has changed)' : '';

    return `Trust what ${code(displayPath(project, file))} runs${lapse}`;
  }

  const verb = grant.effect === 'allow' ? 'allow' : 'reject';

  return `Always ${verb} ${describeScope(grant, project, code)}`;
}

function listing(grants: readonly Grant[], project: string, trust: ProjectTrust): string {
  if (grants.length === 0) return 'No permissions are remembered for this project.';

  const lines = grants.map((grant, index) => `${index + 1}. ${describe(grant, project, trust)}`);

  return `Remembered for this project:\n\n${lines.join('\n')}\n\n${USAGE}`;
}

/** The grants that the words choose, or undefined if one of them chooses none. */
function choose(grants: readonly Grant[], words: readonly string[]): readonly Grant[] | undefined {
  if (words.join() === 'all') return grants;

  const chosen = words.map((word) => (/^\d+$/.test(word) ? grants[Number(word) - 1] : undefined));

  return chosen.length > 0 && chosen.every((grant) => grant !== undefined)
    ? [...new Set(chosen)]
    : undefined;
}

export function grantsCommand(store: GrantStorePort, trust: ProjectTrust): ActionCommand {
  return {
    name: 'grants',
    description: 'List or revoke the permissions remembered for this project',
    hint: 'revoke NUMBER | revoke all',

    async run(args, { workspace }) {
      const project = await realPathOf(workspace, workspace.cwd);
      const grants = (await store.list(project)).toSorted((a, b) => (keyOf(a) < keyOf(b) ? -1 : 1));
      const [action = 'list', ...words] = args
        .toLowerCase()
        .split(/[\s,]+/)
        .filter(Boolean);

      if (grants.some(fileTrustedBy)) await trust.reread(workspace).catch(() => undefined);
      if (action === 'list' || grants.length === 0) return listing(grants, project, trust);

      const revoked = action === 'revoke' ? choose(grants, words) : undefined;
      if (!revoked) return `Nothing was revoked. ${listing(grants, project, trust)}`;

      for (const grant of revoked) await store.remove(project, grant);
      await trust.update(workspace);

      const lines = revoked.map((grant) => `- ${describe(grant, project, trust)}`);
      const left = grants.filter((grant) => !revoked.includes(grant));

      return `Revoked:\n\n${lines.join('\n')}\n\n${listing(left, project, trust)}`;
    },
  };
}
