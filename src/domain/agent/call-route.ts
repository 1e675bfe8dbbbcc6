// The one route of a call: its steps, their order, and who takes which.
import type { Access, CallPermissions } from '../permissions/access.js';
import type { Action, CommandPlace } from '../tools/tool.js';
import type { AfterRun } from './checkpoints.js';

/** Which steps a call takes. */
export interface Route {
  /**
   * Whether it must pass guards, rules and the user. What is `preapproved` is judged only where
   * `auto` cannot confine it, so that it is no way round the sandbox.
   */
  readonly permission: 'needed' | 'preapproved' | 'none';
  /** Whether `auto` puts its command in the sandbox. */
  readonly confined: boolean;
  /** Whether a checkpoint records what it changes. */
  readonly undoable: boolean;
  /** The tool that rules and the policy take it for, whatever its card says. */
  readonly tool?: string;
}

/** By who makes the call. */
export const ROUTES = {
  model: { permission: 'needed', confined: true, undoable: true },
  berth: { permission: 'none', confined: true, undoable: true },
  // A `!command`, typed by the user or sent by a program that embeds Berth.
  user: { permission: 'none', confined: false, undoable: false, tool: 'run_command' },
  program: { permission: 'needed', confined: false, undoable: false, tool: 'run_command' },
  hook: { permission: 'preapproved', confined: true, undoable: true, tool: 'run_command' },
  // A `before_tool` hook is there to look, and may run before every read.
  guard: { permission: 'preapproved', confined: true, undoable: false, tool: 'run_command' },
} satisfies Record<string, Route>;

/** What comes before a tool's own job. Each step throws to refuse. */
export interface Steps extends Pick<CallPermissions, 'precheck' | 'authorize'> {
  masks(accesses: readonly Access[]): void;
  /** Runs the `before_tool` hooks. */
  guards(action: Action<unknown>): Promise<void>;
  /** Where its command will run, in `auto`. */
  place(action: Action<unknown>): Promise<CommandPlace | undefined>;
  checkpoint(action: Action<unknown>): Promise<AfterRun | undefined>;
  /** Tells the sandbox of what was allowed to make protected files. */
  excuse(accesses: readonly Access[]): Promise<AfterRun> | undefined;
}

/** Takes all that a tool does through masks, hooks, permission, checkpoint and sandbox, and runs it. */
export async function perform<Result>(action: Action<Result>, steps: Steps): Promise<Result> {
  if (!action.checksMasksItself) steps.masks(action.accesses);

  await steps.guards(action);

  // Settled before it is judged, so that what is allowed as confined also runs confined.
  const place = await steps.place(action);

  const accesses = action.accesses.map((access) =>
    access.type === 'command' && place?.isConfined ? { ...access, confined: true } : access,
  );

  // Nothing is looked at, and nobody is asked, for a call that is going to be refused.
  // A lone access with nothing to prepare is refused as early by `authorize`.
  if ('prepare' in action || accesses.length > 1) {
    for (const access of accesses) await steps.precheck(access);
  }

  const prepared = 'prepare' in action ? await action.prepare() : action;

  for (const access of accesses) await steps.authorize(access, prepared.preview?.(access));

  const endCheckpoint = await steps.checkpoint(action);

  // A checkpoint that stayed open would put the user's later changes down to this call.
  try {
    const endExcuse = await steps.excuse(accesses);

    try {
      return await prepared.run(place);
    } finally {
      await endExcuse?.();
    }
  } finally {
    await endCheckpoint?.();
  }
}
