import * as z from 'zod';
import { abortable, waitAtMost, withDeadline } from '../../domain/base/async.js';
import { Failure, messageOf } from '../../domain/base/failure.js';
import { parseShallowJson } from '../../domain/base/text/json.js';
import type { ClockPort } from '../../ports/clock.js';
import type { Provider, ProviderApi } from '../../ports/configuration.js';
import { hostOf, type ModelFacts } from './catalogue/catalogue.js';
import { type Endpoint, urlOf } from './endpoint.js';
import { getPage, modelsOn } from './server-models.js';

/** Keeps text between processes. Either method may reject. */
export interface ListCache {
  read(name: string): Promise<string>;
  write(name: string, text: string): Promise<void>;
}

const FRESH_MS = 24 * 60 * 60_000;
const RETRY_MS = 10 * 60_000;

/** How long a caller waits for an answer that is under way. */
const WAIT_MS = 200;

/** These come in small pages unless they are asked for more. */
const PATHS: Partial<Record<ProviderApi, string>> = {
  anthropic: '/models?limit=1000',
  google: '/models?pageSize=1000',
};

const Count = z.number().positive();
const Price = z.number().nonnegative();
const Prices = z.object({ input: Price, output: Price, cacheRead: Price, cacheWrite: Price });
const Facts = z
  .object({
    contextWindow: Count,
    maxOutputTokens: Count,
    images: z.boolean(),
    efforts: z.array(z.string()),
    prices: Prices,
    longContextPrices: z.array(z.object({ above: Count, prices: Prices })),
  })
  .partial();

/** What a vendor says of its own models. It is asked once a day, and only while it is in use. */
export class VendorList {
  /** When it was asked, then a line for each model, so that only one in use is ever parsed. */
  private text = '';
  private readonly parsed = new Map<string, ModelFacts | undefined>();
  private readonly loading: Promise<void>;
  private asking = Promise.resolve();
  private retryAt = 0;

  constructor(
    private readonly name: string,
    private readonly cache: ListCache | undefined,
  ) {
    this.loading = Promise.resolve(cache?.read(name)).then(
      (text = '') => this.take(text),
      () => undefined,
    );
  }

  factsOf(model: string): ModelFacts | undefined {
    if (!this.parsed.has(model)) this.parsed.set(model, this.parse(model));

    return this.parsed.get(model);
  }

  /** Asks in the background, unless the last answer is fresh. */
  refresh(endpoint: Endpoint): void {
    const now = endpoint.clock.now();
    if (now < this.retryAt) return;

    this.retryAt = now + RETRY_MS;
    this.asking = this.ask(endpoint, now).catch((error: unknown) => {
      const cause = messageOf(error);

      endpoint.logger.log('debug', `The list of ${this.name}'s models was not renewed`, { cause });
    });
  }

  /** Waits a moment for the cache and for an answer under way. Rejects only on abort. */
  async settle(clock: ClockPort, signal: AbortSignal): Promise<void> {
    await abortable(waitAtMost(clock, WAIT_MS, Promise.all([this.loading, this.asking])), signal);
  }

  private async ask(endpoint: Endpoint, now: number): Promise<void> {
    await this.loading;

    const age = now - Number.parseInt(this.text, 10);
    if (age >= 0 && age < FRESH_MS) return;

    const deadline = {
      clock: endpoint.clock,
      ms: endpoint.limits.modelListSeconds * 1000,
      // Other sessions share the answer, so no one of them can cancel it.
      signal: new AbortController().signal,
      failure: () => new Failure('timeout', 'It did not answer in time.'),
    };
    const url = urlOf(endpoint.provider, PATHS[endpoint.provider.api] ?? '/models');
    const models = modelsOn(await withDeadline(deadline, (stop) => getPage(endpoint, url, stop)));
    if (models.size === 0) throw new Error('It named no model.');

    const lines = [...models].map(
      ([id, facts]) => `${JSON.stringify(id)} ${JSON.stringify(facts)}`,
    );

    this.take(`${[now, ...lines].join('\n')}\n`);
    await this.cache?.write(this.name, this.text);
  }

  private take(text: string): void {
    this.text = text;
    this.parsed.clear();
  }

  private parse(model: string): ModelFacts | undefined {
    const { text } = this;
    const key = `\n${JSON.stringify(model)} `;
    const start = text.indexOf(key);
    if (start < 0) return undefined;

    const line = text.slice(start + key.length, text.indexOf('\n', start + 1));

    return Facts.safeParse(parseShallowJson(line)).data;
  }
}

/** All sessions of a process share them. */
const lists = new Map<string, VendorList>();

export function vendorList(provider: Provider, cache: ListCache | undefined): VendorList {
  const name = `${hostOf(provider)}-${provider.api}`;
  const key = `${name} ${provider.baseUrl}`;
  const list = lists.get(key) ?? new VendorList(name, cache);
  lists.set(key, list);

  return list;
}
