import type { ClockPort } from '../../ports/clock.js';
import type { Configuration } from '../../ports/configuration.js';
import type { Machine } from '../setup/check-machine.js';
import { fence } from '../text/markdown.js';
import { Redactor } from '../text/redactor.js';
import type { ActionCommand } from './command.js';

export interface DoctorDependencies {
  /** The one that the session opened with. */
  readonly configuration: Configuration;
  readonly clock: ClockPort;
  readonly machine: Machine;
}

export function doctorCommand({
  configuration,
  clock,
  machine,
}: DoctorDependencies): ActionCommand {
  return {
    name: 'doctor',
    description: 'Check the model and the set-up, and say how to mend them',

    async run(_args, { model: models, settings, signal }) {
      const { diagnose } = await import('../setup/diagnose.js');
      const { formatFindings } = await import('../setup/finding.js');

      const check = {
        configuration: { ...configuration, model: settings.model },
        models,
        clock,
        signal,
      };

      return fence(
        formatFindings(await diagnose(check, machine), new Redactor(configuration.secrets)),
      );
    },
  };
}
