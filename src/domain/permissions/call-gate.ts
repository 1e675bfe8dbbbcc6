import type { Grant, GrantStorePort, Scope } from '../../ports/grant-store.js';
import type { Display } from '../base/events/cards.js';
import {
  type Allowance,
  type Answer,
  type InteractionRequest,
  isUnattended,
} from '../base/events/interactions.js';
import type { Mode } from '../base/events/values.js';
import { AdvisedFailure } from '../base/failure.js';
import type { Workspace } from '../workspace/workspace.js';
import type { Access, CallPermissions, PathTest } from './access.js';
import { allowanceFor } from './allowance.js';
import { ALLOWED, type Always, type Case, type Finding, refusedBy } from './finding.js';
import { keyOf } from './grant.js';
import { judgeCommand } from './judge-command.js';
import { judgeExternal } from './judge-external.js';
import { judgeFetch } from './judge-fetch.js';
import { hiddenBelow, judgeFile, secretsBelow } from './judge-file.js';
import { permissionRequest } from './permission-request.js';
import type { Rule } from './rule.js';
import type { WorkspaceRules } from './workspace-rules.js';

type PolicyAnswer = 'allow' | 'deny' | 'ask' | undefined;

/** An embedder's say on each access that rules and plan mode do not refuse. Undefined abstains. */
export type PermissionPolicy = (request: {
  readonly tool: string;
  readonly access: Access;
  readonly mode: Mode;
}) => PolicyAnswer | Promise<PolicyAnswer>;

export interface CallOptions {
  readonly toolName: string;
  readonly workspace: Workspace;
  readonly mode: () => Mode;
  readonly ask: (request: InteractionRequest) => Promise<Answer>;
}

interface Authorities {
  readonly grants: GrantStorePort;
  readonly policy: PermissionPolicy | undefined;
  /** The rule that denies this tool altogether. */
  readonly ban: Rule | undefined;
  readonly rules: () => Promise<WorkspaceRules>;
}

type Permitted = Exclude<Finding, { verdict: 'refuse' }>;

const ONLY_ONCE: Always = { scopes: [], rejects: [] };

const REFUSED_IN_PLAN_MODE: Finding = {
  verdict: 'refuse',
  reason: 'Plan mode allows no edits, commands or external tools.',
  advice: 'Finish the plan by reading and searching, then present it with exit_plan_mode.',
};

function denied(reason: string, advice?: string): AdvisedFailure {
  return new AdvisedFailure('permission_denied', reason, advice);
}

/** Says who refused. Only a rejection that was chosen is the user's. */
function refusalIn(answer: Answer): AdvisedFailure {
  if (isUnattended(answer)) {
    return denied(
      'This needs permission and nobody could be asked, so it was not done.',
      'Do not try it another way: go on without it, and say in your answer what is left undone.',
    );
  }

  if (answer.type === 'selected' && answer.optionId.startsWith('reject_')) {
    return denied(
      'The user rejected this, so it was not done.',
      'Do not try it another way: go on without it, or ask what they want.',
    );
  }

  return denied(
    'The request for permission was dismissed or could not be shown, so this was not done.',
    'Go on without it, or ask in your reply whether to try again.',
  );
}

/** Tells apart what two questions are about. For a command, that is the line itself. */
function subjectOf(access: Access, scopes: readonly Scope[]): string {
  if (access.type === 'command' || scopes.length === 0) return JSON.stringify(access);

  return scopes.map((scope) => keyOf({ effect: 'allow', scope })).join();
}

/** The permission checks of one call. */
export class CallGate implements CallPermissions {
  /** What the user has allowed for this call, such as a host that a redirect leads back to. */
  private readonly approved = new Set<string>();

  constructor(
    private readonly call: CallOptions,
    private readonly authorities: Authorities,
  ) {}

  async precheck(access: Access): Promise<void> {
    await this.permit(access, true);
  }

  async authorize(access: Access, preview: readonly Display[] = []): Promise<void> {
    const finding = await this.permit(access);
    const opinion = await this.opinionOn(access);

    if (opinion === 'deny') throw denied('The policy of the program that runs Berth forbids this.');
    if ((opinion ?? finding.verdict) === 'allow') return;

    // If the policy insists on asking, a remembered answer would not be honoured.
    const always = finding.verdict === 'ask' ? finding : ONLY_ONCE;
    const subject = subjectOf(access, always.rejects);
    if (this.approved.has(subject)) return;

    if (opinion === 'ask') await this.askUser(access, preview, ONLY_ONCE);
    else await this.askUser(access, preview, always, await this.allowanceFor(access));

    // The mode, or where a path leads, may have changed while the dialog was open.
    const now = await this.permit(access);

    if (
      now.verdict === 'ask' &&
      finding.verdict === 'ask' &&
      subjectOf(access, now.rejects) !== subject
    ) {
      throw denied('The path led somewhere else by the time it was allowed.', 'Try again.');
    }

    this.approved.add(subject);
  }

  async hiddenBelow(folder: string): Promise<PathTest> {
    return hiddenBelow(folder, await this.currentCase());
  }

  async secretsBelow(folder: string): Promise<PathTest | undefined> {
    return secretsBelow(folder, await this.currentCase());
  }

  private async permit(access: Access, isPrecheck = false): Promise<Permitted> {
    const finding = await this.judge(access, { isPrecheck });
    if (finding.verdict === 'refuse') throw denied(finding.reason, finding.advice);

    return finding;
  }

  private async judge(access: Access, supposed: Partial<Case>): Promise<Finding> {
    const { ban } = this.authorities;
    if (ban) return refusedBy(ban);
    if (access.type === 'internal') return ALLOWED;

    const context = { ...(await this.currentCase()), ...supposed };
    const onlyLooks = access.type === 'read' || access.type === 'fetch';
    if (context.mode === 'plan' && !onlyLooks) return REFUSED_IN_PLAN_MODE;

    switch (access.type) {
      case 'read':
      case 'edit':
        return judgeFile(access.type, access.path, context);
      case 'command':
        return judgeCommand(access.command, context);
      case 'fetch':
        return judgeFetch(access.url, context);
      case 'external':
        return judgeExternal(context);
    }
  }

  private async currentCase(): Promise<Case> {
    const rules = await this.authorities.rules();

    return {
      toolName: this.call.toolName,
      mode: this.call.mode(),
      rules,
      grants: () => this.authorities.grants.list(rules.places.project),
    };
  }

  private async allowanceFor(access: Access): Promise<Allowance | undefined> {
    return allowanceFor(
      access,
      await this.currentCase(),
      async (supposed) => (await this.judge(access, supposed)).verdict === 'allow',
    );
  }

  private opinionOn(access: Access): ReturnType<PermissionPolicy> {
    if (access.type === 'internal') return undefined;

    return this.authorities.policy?.({ tool: this.call.toolName, access, mode: this.call.mode() });
  }

  /** Resolves only if the user allows it. */
  private async askUser(
    access: Access,
    preview: readonly Display[],
    always: Always,
    allowance?: Allowance,
  ): Promise<void> {
    const { scopes, rejects } = always;
    const { project } = (await this.authorities.rules()).places;
    const request = permissionRequest(access, preview, always, project);
    const answer = await this.call.ask({ ...request, allowance });
    const choice = answer.type === 'selected' ? answer.optionId : undefined;

    const remember = async (effect: Grant['effect'], covered: readonly Scope[]): Promise<void> => {
      for (const scope of covered) await this.authorities.grants.add(project, { effect, scope });
    };

    if (choice === 'allow_once') return;
    if (choice === 'allow_always' && scopes.length > 0) return remember('allow', scopes);
    if (choice === 'reject_always') await remember('deny', rejects);

    throw refusalIn(answer);
  }
}
