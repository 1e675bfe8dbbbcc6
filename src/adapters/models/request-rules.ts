import type { Provider, ProviderApi } from '../../ports/configuration.js';
import type { ModelInfo } from '../../ports/model.js';
import { APIS } from './wires/apis.js';

/** Claude from version 5.1 on. A date after the 5 is no minor version. */
const BINDS_THINKING = /claude-[a-z]+-(5[.-][1-9]\d?(?!\d)|[6-9]|[1-9]\d(?!\d))/;

/** A vendor's rules also hold behind a gateway that speaks another API. */
function vendorApi({ api }: Provider, name: string): ProviderApi {
  if (name.includes('claude')) return 'anthropic';

  return name.includes('gemini') ? 'google' : api;
}

/** What a request to this model may hold. */
export function requestRules(
  provider: Provider,
  name: string,
): Pick<
  ModelInfo,
  | 'maxImageBytes'
  | 'maxImages'
  | 'maxTotalImageBytes'
  | 'bindsThinking'
  | 'refusesBounds'
  | 'refusesGif'
> {
  const api = vendorApi(provider, name);
  const { maxImageBytes, maxImages, maxTotalImageBytes } = APIS[api];

  return {
    maxImageBytes,
    maxImages,
    maxTotalImageBytes,
    bindsThinking: BINDS_THINKING.test(name),
    refusesBounds: api === 'google',
    refusesGif: api === 'google',
  };
}
