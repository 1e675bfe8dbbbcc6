import { describe, test } from '@jest/globals';
import { ScriptedModel } from '../../src/adapters/memory/scripted-model.js';
import { Failure } from '../../src/domain/base/failure.js';
import type { ProviderApi } from '../../src/ports/configuration.js';
import { modelContract, type ModelSubject } from '../../src/testing/model.js';
import { APIS, servedModel } from '../adapters/models/served-model.js';

function scripted(): ModelSubject {
  const port = new ScriptedModel();
  const busy = new Failure('model_unavailable', 'Busy.', { retryable: true });

  return {
    port,
    model: 'scripted/model',
    willSay: (steps) => (port.script = () => steps),
    willBeBusy: () => (port.script = () => busy),
    requestCount: () => port.requests.length,
  };
}

async function onWire(api: ProviderApi): Promise<ModelSubject> {
  const { port, model, server } = await servedModel(api);

  return {
    port,
    model,
    willSay: (steps) => (server.script = () => steps),
    willBeBusy: () => (server.script = () => ({ status: 503, message: 'Busy.' })),
    requestCount: () => server.requests.length,
  };
}

describe('ScriptedModel', () => {
  for (const { name, run } of modelContract) test(name, () => run(scripted()));
});

describe.each(APIS)('ProviderModels on %s', (api) => {
  for (const { name, run } of modelContract) test(name, async () => run(await onWire(api)));
});
