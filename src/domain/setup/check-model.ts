import type { ClockPort } from '../../ports/clock.js';
import type { Configuration, Provider } from '../../ports/configuration.js';
import type { ModelInfo, ModelPort, ModelReply, ModelRequest } from '../../ports/model.js';
import { withDeadline } from '../base/async.js';
import { Failure } from '../base/failure.js';
import { credentialSourceOf, requireModel, setupRequired } from './account.js';
import type { Finding } from './finding.js';
import { modelIdOf, OFFLINE_MODEL, providerOf } from './model-name.js';
import { smallWindow } from './small-window.js';

/** What a server of the user's own says of itself, whatever the configuration says. */
interface ServerListing {
  readonly names: readonly string[];
  /** Whether each request tells it the window, so that none has to be assumed. */
  readonly takesWindow?: boolean;

  windowOf(name: string): number | undefined;
}

/** Rejects if the server cannot be reached. */
export type AskServer = (provider: Provider, signal: AbortSignal) => Promise<ServerListing>;

/** `info` is what Berth goes by, and `served` what the server says. */
function windowFinding(info: ModelInfo, served: number | undefined, isAssumed: boolean): Finding {
  const used = info.contextWindow;
  const warning = (detail: string, remedy: string): Finding => ({
    topic: 'Window',
    status: 'warning',
    detail,
    remedy,
  });

  if (served !== undefined && served < used) {
    return warning(
      `the server holds ${served} tokens, but Berth goes by ${used}`,
      'Remove the model\'s "contextWindow" from config.json, or raise the server\'s, and open a new session.',
    );
  }

  const small = smallWindow(used, info);
  if (small) return warning(small.detail, small.remedy);

  if (isAssumed) {
    return warning(
      `${used} tokens are assumed, since the server does not say`,
      'If that is wrong, set the model\'s "contextWindow" in config.json.',
    );
  }

  return { topic: 'Window', status: 'ok', detail: `${used} tokens` };
}

/** Long enough for a local server to load its model. */
const WAIT_SECONDS = 120;

const PROBE_TOOL = 'report_ready';

const PROBE: Omit<ModelRequest, 'model'> = {
  system: 'This is a check of the connection. Do as you are asked, without comment.',
  messages: [
    {
      role: 'user',
      content: [{ type: 'text', text: `Call ${PROBE_TOOL} with ready set to true.` }],
    },
  ],
  tools: [
    {
      name: PROBE_TOOL,
      description: 'Reports that you are ready.',
      parameters: {
        type: 'object',
        properties: { ready: { type: 'boolean' } },
        required: ['ready'],
      },
    },
  ],
  cacheKey: 'doctor',
  maxOutputTokens: 2048,
};

export interface ModelCheck {
  /** Its `model` is the one that is checked. */
  readonly configuration: Configuration;
  readonly models: ModelPort;
  readonly askServer: AskServer;
  readonly clock: ClockPort;
  readonly signal: AbortSignal;
}

function inTime<T>(
  { clock, signal }: ModelCheck,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  const failure = (): Failure => new Failure('timeout', `No answer came within ${WAIT_SECONDS} s.`);

  return withDeadline({ clock, signal, ms: WAIT_SECONDS * 1000, failure }, work);
}

function probe(check: ModelCheck, model: string): Promise<ModelReply> {
  return inTime(check, async (signal) => {
    for await (const event of check.models.stream({ ...PROBE, model }, signal)) {
      if (event.type === 'done') return event.reply;
    }

    throw new Failure('model_unavailable', 'The reply was cut short.');
  });
}

function keyFinding(provider: Provider | undefined): Finding {
  const source = provider && credentialSourceOf(provider);
  const detail = source === undefined ? 'none is needed' : `from ${source}`;

  return { topic: 'Key', status: 'ok', detail };
}

function refusal({ code, message }: Failure, provider: Provider | undefined): Finding[] {
  if (code === 'auth_required') return [{ topic: 'Key', status: 'failed', detail: message }];

  const address = provider?.baseUrl ?? 'the provider';
  const remedy =
    code === 'model_rejected'
      ? `If the model's name is wrong, or ${address} is not the address of its API, \`berth login\` sets both.`
      : `Check that ${address} is running and can be reached from here. \`berth login\` sets another address.`;

  return [keyFinding(provider), { topic: 'Endpoint', status: 'failed', detail: message, remedy }];
}

function toolFinding({ blocks, stop }: ModelReply): Finding {
  const topic = 'Tools';

  if (blocks.some((block) => block.type === 'tool_call' && block.name === PROBE_TOOL)) {
    return { topic, status: 'ok', detail: 'the model called a tool when asked' };
  }

  if (stop === 'length') {
    const remedy = 'Try again. If this stays, choose a model that thinks less.';

    return { topic, status: 'warning', detail: 'the reply ran out before any call', remedy };
  }

  return {
    topic,
    status: 'failed',
    detail: 'the model called no tool when asked, so it cannot read, edit or run anything',
    remedy:
      'Choose a model that is trained for tools. If the server is llama.cpp, start it with --jinja.',
  };
}

function checkWindow(
  check: ModelCheck,
  model: string,
  provider: Provider | undefined,
): Promise<Finding> {
  return inTime(check, async (signal) => {
    const isSelfHosted = provider?.isSelfHosted === true;
    const server = isSelfHosted
      ? await check.askServer(provider, signal).catch(() => undefined)
      : undefined;

    const info = await check.models.inspect(model, signal);
    const configured = provider?.models[modelIdOf(model)]?.contextWindow;
    const served = server?.windowOf(modelIdOf(model));
    const isAssumed = isSelfHosted && configured === undefined && served === undefined;

    return windowFinding(info, served, isAssumed && !server?.takesWindow);
  });
}

/** Checks the key, the endpoint, the window and the use of tools, with one small request. */
export async function checkModel(check: ModelCheck): Promise<Finding[]> {
  const { model, providers } = check.configuration;
  const topic = 'Model';

  if (model === undefined) {
    return [{ topic, status: 'failed', detail: setupRequired(check.configuration.home).message }];
  }

  if (model === OFFLINE_MODEL) {
    const remedy = 'Run `berth login` to set up a real one.';

    return [{ topic, status: 'warning', detail: `${model} is no language model`, remedy }];
  }

  const named: Finding = { topic, status: 'ok', detail: model };
  const provider = providerOf(model, providers);

  try {
    requireModel(check.configuration);

    // The request goes first: some servers know a model's window only once they have loaded it.
    const reply = await probe(check, model);
    const detail = `${provider?.baseUrl ?? 'it'} answered`;
    const endpoint: Finding = { topic: 'Endpoint', status: 'ok', detail };

    return [
      named,
      keyFinding(provider),
      endpoint,
      await checkWindow(check, model, provider),
      toolFinding(reply),
    ];
  } catch (error) {
    if (check.signal.aborted) throw error;

    return [named, ...refusal(Failure.from(error), provider)];
  }
}
