import * as z from 'zod';
import { Failure, messageOf } from '../../../domain/failure.js';
import type { Provider } from '../../../ports/configuration.js';

const ModelList = z.object({ data: z.array(z.object({ id: z.string() })).nullable() });

/** The ids at `/models`, which OpenAI-compatible servers and Anthropic's list alike. */
export async function servedModels(provider: Provider, signal: AbortSignal): Promise<string[]> {
  const { api, baseUrl, apiKey } = provider;
  const url = `${baseUrl}${api === 'anthropic' ? '/v1' : ''}/models`;
  const headers = apiKey === undefined ? undefined : { authorization: `Bearer ${apiKey}` };

  const response = await fetch(url, { headers, signal }).catch((error: unknown) => {
    const cause = error instanceof Error ? (error.cause ?? error) : error;

    throw new Failure(
      'model_unavailable',
      `${url} did not answer: ${messageOf(cause)}. Is the server running?`,
    );
  });

  const list = ModelList.safeParse(await response.json().catch(() => undefined));
  if (response.ok && list.success) return (list.data.data ?? []).map(({ id }) => id);

  throw response.status === 401 || response.status === 403
    ? new Failure('auth_required', `${url} needs a key, or another one.`)
    : new Failure(
        'model_rejected',
        `${url} answered ${response.status}, with no list of models. Check the address: most end in /v1.`,
      );
}
