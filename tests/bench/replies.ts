import type { ProviderApi } from '../../src/ports/configuration.js';
import { type Output, WIRES } from '../support/model-server-wires.js';
import type { Reply } from '../support/model-server.js';
import type { Trial } from '../support/trial.js';

const EVENTS_PER_WRITE = 100;

export const APIS = WIRES.map(({ api }) => api);

export const words = (count: number) =>
  Array.from({ length: count }, (_, index) => ({ text: `w${index} ` }));

/** Gives each wire a model with a window that never fills. `modelOn` chooses among them. */
export function configureWires(trial: Trial, configuration: object = {}) {
  const provider = (api: ProviderApi) => ({
    api,
    baseUrl: trial.model.url + (api === 'anthropic' ? '' : '/v1'),
    models: { scripted: { contextWindow: 1e9 } },
  });

  trial.configure({
    ...configuration,
    providers: Object.fromEntries(APIS.map((api) => [`on-${api}`, provider(api)])),
  });
  Object.assign(trial.env, modelOn('openai-chat'));
}

export const modelOn = (api: ProviderApi) => ({ BERTH_MODEL: `on-${api}/scripted` });

/** The events of a reply's stream. */
export function eventsOf(api: ProviderApi, outputs: Output[]) {
  const encoder = WIRES.find((wire) => wire.api === api)!.encoder();
  const pieces = [encoder.start(), ...outputs.map((step) => encoder.output(step)), encoder.end()];

  return pieces.flatMap((piece) => piece.split(/(?<=\n\r?\n)/));
}

/** A reply that is encoded ahead of time, so that the model server is not what gets measured. */
export function prepared(events: string[]): Reply {
  const raw = [];

  for (let index = 0; index < events.length; index += EVENTS_PER_WRITE)
    raw.push(Buffer.from(events.slice(index, index + EVENTS_PER_WRITE).join('')));

  return { raw };
}
