import type { Configuration } from '../../../ports/configuration.js';
import { fence } from '../../base/text/format.js';
import { Redactor } from '../../base/text/redactor.js';
import { projectFolders } from '../../permissions/repository-file.js';
import type { DoctorServices } from '../../setup/diagnose.js';
import type { SetupSource } from '../../setup/setup-files.js';
import { sandboxObstacle, type Workspace } from '../../workspace/workspace.js';
import type { ActionCommand } from './command.js';

interface DoctorDependencies<Setup extends { readonly configuration: Configuration }> {
  /** What the workspace's client came with. Each client is examined with its own keys. */
  readonly openingOf: (workspace: Workspace) => Setup;
  /** Called at each use, so that a session loads nothing for it before. */
  readonly servicesFor: (opening: Setup) => Promise<DoctorServices>;
  readonly sources: readonly SetupSource[];
}

export function doctorCommand<Setup extends { readonly configuration: Configuration }>({
  openingOf,
  servicesFor,
  sources,
}: DoctorDependencies<Setup>): ActionCommand {
  return {
    name: 'doctor',
    description: 'Check the model and the set-up, and say how to mend them',

    async run(_args, { workspace, model: models, settings, signal }) {
      const { diagnose } = await import('../../setup/diagnose.js');
      const { formatFindings } = await import('../../setup/finding.js');
      const { listSetupFiles } = await import('../../setup/setup-files.js');

      const opening = openingOf(workspace);
      const { configuration } = opening;
      const inUse = { ...configuration, model: settings.model };
      const findings = await diagnose(
        {
          ...(await servicesFor(opening)),
          configuration: inUse,
          models,
          signal,
        },
        () => sandboxObstacle(workspace, signal),
      );

      const files = await Promise.all(sources.map((source) => source.setupFiles(workspace)));
      const rules = configuration.settingsFiles ?? [];
      const found = [
        ...files.flat(),
        ...rules.map((file) => ({ kind: 'rules' as const, ...file })),
      ];
      const { disk, cwd } = workspace;

      if (disk) {
        const { otherFiles } = await import('../../setup/other-files.js');
        const folders = await projectFolders(disk, cwd);

        found.push(...(await otherFiles(disk, { ...configuration, folders }, found)));
      }

      const report = fence(formatFindings(findings, new Redactor(configuration.secrets)));

      return `${report}\n\n${listSetupFiles(found, cwd)}`.trimEnd();
    },
  };
}
