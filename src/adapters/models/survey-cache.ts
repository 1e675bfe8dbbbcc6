// What self-hosted servers have said about their models. All sessions of a process share it, so
// that opening a session costs no request.
import { abortable, withDeadline } from '../../domain/base/async.js';
import { Failure, isFailure, messageOf } from '../../domain/base/failure.js';
import type { Provider } from '../../ports/configuration.js';
import type { Endpoint } from './endpoint.js';
import { servedModel, type Survey, surveyServer } from './survey.js';

/** A server that did not answer in time is left alone for this long. */
const PAUSE_MS = 60_000;

interface Entry {
  survey?: Survey;
  asking?: Promise<void>;
  pausedUntil?: number;
  isStale?: boolean;
}

const entries = new Map<string, Entry>();

export function knownSurvey({ baseUrl }: Provider): Survey | undefined {
  return entries.get(baseUrl)?.survey;
}

/** Has the next `refreshSurvey` ask again. Until then the old answer stands. */
export function forgetSurvey({ baseUrl }: Provider): void {
  const entry = entries.get(baseUrl);
  if (entry) entry.isStale = true;
}

/** Asks the server unless it has said all that it can about the model. Rejects only on abort. */
export async function refreshSurvey(
  endpoint: Endpoint,
  name: string,
  signal: AbortSignal,
): Promise<void> {
  const entry = entries.get(endpoint.provider.baseUrl) ?? {};
  entries.set(endpoint.provider.baseUrl, entry);

  if (isSettled(entry, name) || endpoint.clock.now() < (entry.pausedUntil ?? 0)) return;

  entry.asking ??= ask(endpoint, entry).finally(() => (entry.asking = undefined));
  await abortable(entry.asking, signal);
}

function isSettled({ survey, isStale }: Entry, name: string): boolean {
  if (!survey || isStale) return false;

  return !survey.loadsOnDemand || servedModel(survey, name)?.contextWindow !== undefined;
}

async function ask(endpoint: Endpoint, entry: Entry): Promise<void> {
  const { clock, limits, logger, provider } = endpoint;
  const deadline = {
    clock,
    ms: limits.modelListSeconds * 1000,
    // Other sessions may be waiting for the same answer, so no one of them can cancel it.
    signal: new AbortController().signal,
    failure: () => new Failure('timeout', 'It did not answer in time.'),
  };

  try {
    entry.survey = await withDeadline(deadline, (signal) => surveyServer(endpoint, signal));
    entry.isStale = false;
  } catch (error) {
    if (isFailure(error, 'timeout')) entry.pausedUntil = clock.now() + PAUSE_MS;

    logger.log('debug', `${provider.id} did not list its models`, { cause: messageOf(error) });
  }
}
