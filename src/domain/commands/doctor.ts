import type { Configuration } from '../../ports/configuration.js';
import type { DoctorServices } from '../setup/diagnose.js';
import { fence } from '../text/markdown.js';
import { Redactor } from '../text/redactor.js';
import type { ActionCommand } from './command.js';

export interface DoctorDependencies {
  /** The one that the session opened with. */
  readonly configuration: Configuration;
  /** Called at each use, so that a session loads nothing for it before. */
  readonly services: () => Promise<DoctorServices>;
}

export function doctorCommand({ configuration, services }: DoctorDependencies): ActionCommand {
  return {
    name: 'doctor',
    description: 'Check the model and the set-up, and say how to mend them',

    async run(_args, { model: models, settings, signal }) {
      const { diagnose } = await import('../setup/diagnose.js');
      const { formatFindings } = await import('../setup/finding.js');

      const inUse = { ...configuration, model: settings.model };
      const findings = await diagnose({
        ...(await services()),
        configuration: inUse,
        models,
        signal,
      });

      return fence(formatFindings(findings, new Redactor(configuration.secrets)));
    },
  };
}
