import type { ProviderApi } from '../../../ports/configuration.js';
import type { Wire } from './wire.js';

/** Even a repeated `import()` goes through the module loader, which every request would feel. */
const loaded = new Map<ProviderApi, Wire>();

/** A wire that is not in use is never loaded. */
export async function loadWire(api: ProviderApi): Promise<Wire> {
  const wire = loaded.get(api) ?? (await importWire(api));
  loaded.set(api, wire);

  return wire;
}

async function importWire(api: ProviderApi): Promise<Wire> {
  switch (api) {
    case 'anthropic':
      return (await import('./anthropic.js')).anthropic;
    case 'google':
      return (await import('./google.js')).google;
    case 'openai-chat':
      return (await import('./chat.js')).chat;
    case 'openai-responses':
      return (await import('./responses.js')).responses;
  }
}
