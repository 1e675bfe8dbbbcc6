import type { ModelInfo } from '../../ports/model.js';
import type { InboxEntry } from '../base/events/messages.js';
import type { SavedBudgets } from '../base/events/saved-state.js';
import type { EventOf, SessionEvent } from '../base/events/session-event.js';
import type { Budget, TokenUsage } from '../base/events/values.js';
import { Failure } from '../base/failure.js';
import { formatTokens } from './context/tokens.js';
import { costOf, totalTokens } from './usage.js';

type Account = SavedBudgets['accounts'][number];
type Work = SavedBudgets['work'][number];
type UsageEvent = EventOf<'usage_reported'>;

/** Beside those in use. A report may still come from what an earlier prompt left running. */
const KEPT_ACCOUNTS = 256;

/** A sum of many prices may fall short of its true value by this much. */
const ROUNDING_USD = 1e-12;

function dollars(amount: number): string {
  return `$${amount.toFixed(6).replace(/0{1,4}$/, '')}`;
}

/** Throws unless what the model takes can be held against the budget. */
export function requirePrices({ usd }: Budget, { id, prices }: ModelInfo): void {
  if (usd === undefined || prices) return;

  throw new Failure(
    'unpriced_model',
    `The price of ${id} is unknown, so a budget in dollars cannot be kept. Give a budget in tokens, or set the model's "prices" in the configuration.`,
    { data: { model: id } },
  );
}

/** How far the budget has been used, in words, if that is to its end. */
function exhaustionOf({ budget, tokens, usd }: Account): string | undefined {
  if (budget.tokens !== undefined && tokens >= budget.tokens) {
    return `${formatTokens(tokens)} of ${formatTokens(budget.tokens)} tokens`;
  }

  return budget.usd !== undefined && usd + ROUNDING_USD >= budget.usd
    ? `${dollars(usd)} of ${dollars(budget.usd)}`
    : undefined;
}

/** The budgets that one piece of work spends from. */
export class Purse {
  constructor(
    private readonly budgetIds: readonly string[],
    private readonly accountOf: (budgetId: string) => Account | undefined,
  ) {}

  get needsPrices(): boolean {
    return this.budgetIds.some((id) => this.accountOf(id)?.budget.usd !== undefined);
  }

  /** Throws unless a request to this model may be made. */
  check(info: ModelInfo): void {
    for (const account of this.budgetIds.map(this.accountOf)) {
      if (!account) throw new Failure('budget_spent', 'The budget of this work has lapsed.');

      const used = exhaustionOf(account);

      if (used !== undefined) {
        throw new Failure(
          'budget_spent',
          `The budget is spent (${used}), so the work was stopped before it was done. Send another prompt to go on.`,
        );
      }

      requirePrices(account.budget, info);
    }
  }

  /** The event with its charge. What the server has not counted is estimated, or it would be free. */
  charge(event: UsageEvent, info: ModelInfo, guess: { input: number; output: number }): UsageEvent {
    const { input = 0, output = 0, cacheRead = 0, cacheWrite = 0 } = event.usage ?? {};
    const usage: TokenUsage = {
      input: input + cacheRead + cacheWrite > 0 ? input : guess.input,
      output: output || guess.output,
      cacheRead,
      cacheWrite,
    };

    const isCounted = usage.input === input && usage.output === output;
    const usd = (isCounted ? event.costUsd : undefined) ?? costOf(info, usage, {}) ?? 0;

    return {
      ...event,
      charge: { budgetIds: [...this.budgetIds], tokens: totalTokens(usage), usd },
    };
  }
}

/**
 * What each prompt's budget has left, and which agent spends from which. A budget has the id of its
 * input. It passes to the subagents that its work starts, and to the turns that their reports start.
 */
export class Budgets {
  private readonly accounts: Map<string, Account>;
  /** By the agent's id. */
  private readonly work: Map<string | undefined, Work>;

  constructor(saved?: SavedBudgets) {
    this.accounts = new Map(saved?.accounts.map((account) => [account.id, account]));
    this.work = new Map(saved?.work.map((work) => [work.agentId, work]));
  }

  /** Those of the agent's present or latest work. Undefined if it has none. */
  idsOf(agentId: string | undefined): string[] | undefined {
    return this.work.get(agentId)?.budgetIds;
  }

  purseOf(budgetIds: readonly string[] | undefined): Purse | undefined {
    return budgetIds && new Purse(budgetIds, (id) => this.accounts.get(id));
  }

  /** Whether the work that an entry comes from may still make a request. */
  canAfford({ budgetIds = [] }: InboxEntry): boolean {
    return budgetIds.every((id) => {
      const account = this.accounts.get(id);

      return account !== undefined && exhaustionOf(account) === undefined;
    });
  }

  /** `waiting` is the inbox of the event's agent, as it was before the event. */
  apply(event: SessionEvent, waiting: { readonly entries: readonly InboxEntry[] }): void {
    switch (event.type) {
      case 'command_entered':
        if (event.budget) this.open(event.inputId, event.budget);
        break;
      case 'turn_started':
        this.assign({ budgetIds: event.budgetIds ?? [], isAutomatic: event.isAutomatic });
        break;
      case 'subagent_started':
        this.assign({ agentId: event.agentId, budgetIds: event.budgetIds ?? [] });
        break;
      case 'subagent_ended':
        this.work.delete(event.agentId);
        break;
      case 'input_taken':
        this.take(waiting.entries.filter(({ id }) => event.entryIds.includes(id)));
        break;
      case 'usage_reported':
        if (event.charge) this.charge(event.charge);
        break;
      default:
    }
  }

  save(): SavedBudgets | undefined {
    if (this.accounts.size === 0) return undefined;

    return { accounts: [...this.accounts.values()], work: [...this.work.values()] };
  }

  /** A prompt adds its budget to a turn's, but takes over one that started by itself. */
  private take(entries: readonly InboxEntry[]): void {
    const prompts = entries.filter(({ source }) => source === 'user');
    if (prompts.length === 0) return;

    const turn = this.work.get(undefined);
    const kept = turn && !turn.isAutomatic ? turn.budgetIds : [];
    const added = prompts.flatMap(({ id, budget }) => (budget ? this.open(id, budget) : []));

    this.assign({ budgetIds: [...kept, ...added] });
  }

  private assign(work: Work): void {
    if (work.budgetIds.length > 0) this.work.set(work.agentId, work);
    else this.work.delete(work.agentId);
  }

  private open(id: string, budget: Budget): string {
    const inUse = new Set([...this.work.values()].flatMap(({ budgetIds }) => budgetIds));
    const others = [...this.accounts.keys()].filter((each) => !inUse.has(each));

    for (const old of others.slice(0, -KEPT_ACCOUNTS)) this.accounts.delete(old);
    this.accounts.set(id, { id, budget, tokens: 0, usd: 0 });

    return id;
  }

  private charge({ budgetIds, tokens, usd }: NonNullable<UsageEvent['charge']>): void {
    for (const account of budgetIds.flatMap((id) => this.accounts.get(id) ?? [])) {
      const used = { tokens: account.tokens + tokens, usd: account.usd + usd };

      this.accounts.set(account.id, { ...account, ...used });
    }
  }
}

/** The budgets of all the work that these entries come from. Undefined if it has none. */
export function budgetIdsOf(entries: readonly InboxEntry[]): string[] | undefined {
  const ids = new Set(entries.flatMap(({ budgetIds = [] }) => budgetIds));

  return ids.size > 0 ? [...ids] : undefined;
}
