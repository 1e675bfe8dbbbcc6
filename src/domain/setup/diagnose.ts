import { resolvePath } from '../workspace/paths.js';
import { type Machine, pathFinding, proxyFinding } from './check-machine.js';
import { checkModel, type ModelCheck } from './check-model.js';
import { type Finding, hasFailed } from './finding.js';

export interface DoctorServices extends Pick<ModelCheck, 'askServer' | 'clock'> {
  readonly machine: Machine;
}

/** Everything that `berth doctor` and `/doctor` report. */
export async function diagnose(check: ModelCheck & DoctorServices): Promise<Finding[]> {
  const { machine } = check;
  const { home, warnings } = check.configuration;
  const topic = 'Configuration';

  const file: Finding[] =
    warnings.length === 0
      ? [{ topic, status: 'ok', detail: `no mistakes in ${resolvePath(home, 'config.json')}` }]
      : warnings.map((detail) => ({ topic, status: 'warning', detail }));

  const [model, path] = await Promise.all([
    checkModel(check),
    pathFinding(machine, check.configuration),
  ]);
  const endpointFailed = hasFailed(model.filter((finding) => finding.topic === 'Endpoint'));
  const log = `${machine.logFile} (BERTH_LOG=debug makes it say more)`;

  return [
    ...file,
    ...model,
    proxyFinding(machine, endpointFailed),
    path,
    { topic: 'Log', status: 'ok', detail: log },
  ];
}
