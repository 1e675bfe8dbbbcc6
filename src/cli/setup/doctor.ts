import { setupServices, trySandbox } from '../../composition/setup-services.js';
import { messageOf } from '../../domain/base/failure.js';
import { Redactor } from '../../domain/base/text/redactor.js';
import { diagnose } from '../../domain/setup/diagnose.js';
import { type Finding, formatFindings, hasFailed } from '../../domain/setup/finding.js';
import { print } from '../output.js';

export async function doctor(model: string | undefined): Promise<boolean> {
  const environment = { ...process.env, BERTH_MODEL: model ?? process.env.BERTH_MODEL };
  const services = setupServices(environment);
  const redactor = new Redactor();
  let findings: readonly Finding[];

  try {
    const configuration = await services.configuration.load(environment, process.cwd());
    const { signal } = new AbortController();

    redactor.add(configuration.secrets);
    findings = await diagnose(
      {
        ...services,
        configuration,
        models: services.modelsOf(configuration),
        signal,
      },
      () => trySandbox(configuration, services.clock, signal),
    );
  } catch (error) {
    findings = [{ topic: 'Configuration', status: 'failed', detail: messageOf(error) }];
  }

  print(formatFindings(findings, redactor));

  return !hasFailed(findings);
}
