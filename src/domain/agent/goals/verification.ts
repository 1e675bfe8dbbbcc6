import type { Caller } from '../agent-run.js';
import type { PlannedCall } from '../planned-call.js';
import type { Subagents } from '../subagents/subagents.js';
import { describeEnd } from '../subagents/wording.js';

export type Verdict = 'achieved' | 'incomplete' | 'blocked';

export interface Verification {
  readonly objective: string;
  /** What the working agent last said. */
  readonly claim: string;
  readonly callId: string;
  readonly shouldStop: () => boolean;
}

function taskFor({ objective, claim }: Verification): string {
  return `Verify, without changing anything, whether this goal has been reached. Look at the files and run the checks yourself; do not trust the claim.

Goal: ${objective}

The working agent claims: ${claim || '(nothing)'}

Say what you found and what is missing. End with exactly one of these lines:
VERDICT: achieved
VERDICT: incomplete
VERDICT: blocked
"blocked" means that only the user can remove what stands in the way.`;
}

/** Only a verdict that stands alone at the very end counts, so a quoted one confirms nothing. */
export function verdictIn(report: string): Verdict {
  const lastLines = report.trimEnd().slice(-200).split('\n').slice(-2);
  const verdicts = lastLines.map((line) =>
    /^\W*verdict\W+(\w+)\W*$/i.exec(line)?.[1]?.toLowerCase(),
  );
  const verdict = verdicts.length > 1 && verdicts[0] ? undefined : verdicts.at(-1);

  return verdict === 'achieved' || verdict === 'blocked' ? verdict : 'incomplete';
}

/** The check of a goal by a fresh subagent, as a call with a card of its own. */
export function verificationCall(
  verification: Verification,
  subagents: Subagents,
  caller: Caller,
): PlannedCall {
  const { callId, shouldStop } = verification;

  return {
    card: { callId, name: 'verify_goal', kind: 'think', title: 'Verify the goal', locations: [] },
    arguments: '',
    parallel: false,

    action: () => ({
      accesses: [],
      async run() {
        const assignment = { task: taskFor(verification), name: 'verifier', callId, shouldStop };
        const end = await subagents.runInForeground(assignment, caller);
        const failed = 'failure' in end.outcome || end.outcome.stopReason === 'cancelled';
        const text = failed ? describeEnd(end) : end.text;

        return { content: text, failed, display: [{ type: 'markdown', text }] };
      },
    }),
  };
}
