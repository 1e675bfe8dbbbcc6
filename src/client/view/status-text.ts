import type {
  AuthStatusUpdateNotification,
  CompactionUpdate,
  UsageUpdate,
} from '@agentclientprotocol/sdk/unstable';
import * as z from 'zod';
import { hang, label, type Look, type Style } from './layout.js';
import type { PlanStep } from './updates.js';

const PLAN_STYLES = new Map<string, { mark: string; style?: Style }>([
  ['completed', { mark: '[x]', style: 'dim' }],
  ['in_progress', { mark: '[>]', style: 'cyan' }],
  ['cancelled', { mark: '[-]', style: 'dim' }],
]);

const COMPACTION_STATES: Readonly<Record<string, string>> = {
  in_progress: 'Compacting the conversation…',
  completed: 'Compacted the conversation.',
  failed: 'Compaction failed.',
  cancelled: 'Compaction was stopped.',
};

const AUTH_STATES: Readonly<Record<string, string>> = {
  authenticated: 'Signed in',
  unauthenticated: 'Not signed in',
  not_required: 'No sign-in is needed',
};

const SessionMeta = z.object({
  'berth/pendingResume': z.object({
    phase: z.string(),
    attempt: z.number(),
    maxAttempts: z.number(),
  }),
});

export function renderPlan(entries: readonly PlanStep[], { width, paint }: Look): string[] {
  const rows = entries.flatMap(({ content, status }) => {
    const { mark, style } = PLAN_STYLES.get(status) ?? { mark: '[ ]' };

    return hang(`  ${mark} `, label(content), width).map((row) =>
      style ? paint(style, row) : row,
    );
  });

  return rows.length > 0 ? [paint('bold', 'Plan'), ...rows] : [];
}

export function describeUsage({ used, size, cost }: UsageUpdate): string {
  const share = `/${compact(size)} tokens (${Math.round((used / size) * 100)}%)`;
  const tokens = compact(used) + (size > 0 ? share : ' tokens');
  if (!cost) return tokens;

  const amount = cost.amount.toFixed(cost.amount > 0 && cost.amount < 0.01 ? 4 : 2);
  const money = cost.currency === 'USD' ? `$${amount}` : `${amount} ${label(cost.currency)}`;

  return `${tokens} · ${money}`;
}

export function describeCompaction({ status, error }: CompactionUpdate): string | undefined {
  const state = COMPACTION_STATES[status];

  return state && error ? `${state} ${error}` : state;
}

export function describeAuth({ state, accounts = [] }: AuthStatusUpdateNotification): string {
  const names = accounts.map((account) => account.label).join(', ');

  return `${AUTH_STATES[state] ?? `Sign-in state: ${state}`}${names ? `: ${names}` : ''}.`;
}

/** How the retries of a turn that started by itself are going. */
export function describeRetry(meta: unknown): string | undefined {
  const retry = SessionMeta.safeParse(meta).data?.['berth/pendingResume'];

  switch (retry?.phase) {
    case 'retry_scheduled':
      return `Trying again (attempt ${retry.attempt} of ${retry.maxAttempts}).`;
    case 'failed':
    case 'exhausted':
      return 'The waiting work could not go on. Send a message to try again.';
    default:
      return undefined;
  }
}

function compact(amount: number): string {
  if (amount < 1000) return String(amount);

  const [unit, suffix] = amount < 1e6 ? [1e3, 'k'] : [1e6, 'M'];

  return `${Number((amount / unit).toFixed(1))}${suffix}`;
}

const ENDINGS: Readonly<Record<string, string>> = {
  cancelled: 'Stopped.',
  max_tokens: "The answer was cut off at the model's output limit.",
  max_turn_requests: 'The turn reached its limit of model requests.',
  refusal: 'The model refused to go on.',
};

/** Why a turn ended early, in words. */
export function describeStop(stopReason: string): string {
  return ENDINGS[stopReason] ?? `The turn ended with "${stopReason}".`;
}
