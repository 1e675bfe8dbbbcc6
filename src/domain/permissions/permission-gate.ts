import type { Configuration, Environment } from '../../ports/configuration.js';
import type { Grant, GrantStorePort, Scope } from '../../ports/grant-store.js';
import type { SandboxPolicy } from '../../ports/sandbox.js';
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
import type { Access, CallPermissions, CommandAccess, PathTest } from './access.js';
import { allowanceFor, wouldRunInAuto } from './allowance.js';
import { withAutoHint } from './auto-hint.js';
import { describeScope, keyOf } from './grant.js';
import { hiddenBelow, isAskedFor, judge, onlyLooks, secretsBelow } from './judge.js';
import { parseRule, restrictsTool, type Rule } from './rule.js';
import type { StartedLine } from './started-lines.js';
import { ALLOWED, type Always, type JudgeContext, refusedBy, type Verdict } from './verdict.js';
import { WorkspacePaths } from './workspace-paths.js';
import { type Rules, WorkspaceRules } from './workspace-rules.js';

type PolicyAnswer = 'allow' | 'deny' | 'ask' | undefined;

/** An embedder's say on each access that rules and plan mode do not refuse. Undefined abstains. */
export type SessionPolicy = (request: {
  readonly tool: string;
  readonly access: Access;
  readonly mode: Mode;
}) => PolicyAnswer | Promise<PolicyAnswer>;

interface CallOptions {
  readonly toolName: string;
  readonly workspace: Workspace;
  readonly mode: () => Mode;
  readonly signal?: AbortSignal;
  /** Whether a request of this session has said that `auto` exists. */
  readonly knowsOfAuto?: () => boolean;
  readonly firstUncovered?: JudgeContext['firstUncovered'];
  readonly ask: (request: InteractionRequest) => Promise<Answer>;
}

/** What the session gives a call to be judged by. */
interface SessionRules {
  readonly grants: GrantStorePort;
  readonly policy: SessionPolicy | undefined;
  /** The rule that denies this tool altogether. */
  readonly ban: Rule | undefined;
  /** Whether an ask rule is about every use of this tool. */
  readonly asksAlways: boolean;
  readonly rules: () => Promise<WorkspaceRules>;
}

type Permitted = Exclude<Verdict, { type: 'refuse' }>;

const ONLY_ONCE: Always = { scopes: [], rejects: [] };

/** What the user must see in full, if the tool shows nothing itself. */
function defaultPreview(access: Access): Display[] {
  if (access.type === 'command') return [{ type: 'text', text: access.command }];

  return access.type === 'fetch' ? [{ type: 'text', text: access.url }] : [];
}

function whyOf(verdict: Permitted): Display[] {
  return verdict.type === 'ask' && verdict.why ? [{ type: 'markdown', text: verdict.why }] : [];
}

function inWords(effect: Grant['effect'], scopes: readonly Scope[], project: string): string {
  const covered = scopes.map((scope) =>
    describeScope({ effect, scope }, project, (text) => `"${text}"`),
  );

  return `${covered.join(' and ')} in this project`;
}

/** An option's id is its kind. Without scopes nothing can be remembered, so "always" is left out. */
function permissionRequest(
  preview: readonly Display[],
  { scopes, rejects }: Always,
  project: string,
): Extract<InteractionRequest, { kind: 'permission' }> {
  const isOffered = {
    allow_once: true,
    allow_always: scopes.length > 0,
    reject_once: true,
    reject_always: rejects.length > 0,
  };

  const options = [
    { kind: 'allow_once', label: 'Allow once' },
    { kind: 'allow_always', label: `Always allow ${inWords('allow', scopes, project)}` },
    { kind: 'reject_once', label: 'Reject' },
    { kind: 'reject_always', label: `Always reject ${inWords('deny', rejects, project)}` },
  ] as const;

  return {
    kind: 'permission',
    preview: [...preview],
    options: options
      .filter(({ kind }) => isOffered[kind])
      .map((option) => ({ id: option.kind, ...option })),
  };
}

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
    if (answer.reason) {
      return denied(
        `The user rejected this, so it was not done. They said: "${answer.reason}"`,
        'Follow that.',
      );
    }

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
class CallGate implements CallPermissions {
  /** What the user has allowed for this call, such as a host that a redirect leads back to. */
  private readonly approved = new Set<string>();
  /** The command that the last verdict found to only look. */
  private looking?: Access;

  constructor(
    private readonly call: CallOptions,
    private readonly session: SessionRules,
  ) {}

  async precheck(access: Access): Promise<void> {
    await this.permit(access, true);
  }

  async authorize(access: Access, given: readonly Display[] = []): Promise<void> {
    const verdict = await this.permit(access);
    const preview = [...(given.length > 0 ? given : defaultPreview(access)), ...whyOf(verdict)];
    if (access.type === 'internal') return this.askAboutTool(preview);

    const { call, session } = this;
    const opinion = await session.policy?.({ tool: call.toolName, access, mode: call.mode() });

    if (opinion === 'deny') throw denied('The policy of the program that runs Berth forbids this.');
    if ((opinion ?? verdict.type) === 'allow') return;

    // If the policy insists on asking, a remembered answer would not be honoured.
    const always = verdict.type === 'ask' ? verdict : ONLY_ONCE;
    const subject = subjectOf(access, always.rejects);
    if (this.approved.has(subject)) return;

    if (opinion === 'ask') {
      await this.askUser(preview, ONLY_ONCE);
    } else {
      const context = await this.judgeContext();
      const runsInAuto =
        call.workspace.sandbox !== undefined && (await wouldRunInAuto(access, context));
      const allowance = await allowanceFor(access, context, runsInAuto);
      const hints = runsInAuto && !call.knowsOfAuto?.();

      await this.askUser(hints ? withAutoHint(preview) : preview, always, allowance);
    }

    // The mode, or where a path leads, may have changed while the dialog was open.
    const now = await this.permit(access);

    if (
      now.type === 'ask' &&
      verdict.type === 'ask' &&
      subjectOf(access, now.rejects) !== subject
    ) {
      throw denied('The path led somewhere else by the time it was allowed.', 'Try again.');
    }

    this.approved.add(subject);
  }

  async onlyLooks(access: CommandAccess): Promise<boolean> {
    return access === this.looking || onlyLooks(access, await this.judgeContext());
  }

  async hiddenBelow(folder: string): Promise<PathTest> {
    return hiddenBelow(folder, await this.judgeContext());
  }

  async secretsBelow(folder: string): Promise<PathTest | undefined> {
    return secretsBelow(folder, await this.judgeContext());
  }

  /** What touches nothing outside the session asks only because a rule says so. */
  private async askAboutTool(preview: readonly Display[]): Promise<void> {
    if (this.session.asksAlways && this.call.mode() !== 'yolo')
      await this.askUser(preview, ONLY_ONCE);
  }

  private async permit(access: Access, isPrecheck = false): Promise<Permitted> {
    const verdict = await this.judge(access, isPrecheck);
    if (verdict.type === 'refuse') throw denied(verdict.reason, verdict.advice);

    this.looking = verdict.type === 'allow' && verdict.onlyLooks ? access : undefined;

    return verdict;
  }

  private async judge(access: Access, isPrecheck: boolean): Promise<Verdict> {
    const { ban } = this.session;
    if (ban) return refusedBy(ban);
    if (access.type === 'internal') return ALLOWED;

    return judge(access, { ...(await this.judgeContext()), isPrecheck });
  }

  private async judgeContext(): Promise<JudgeContext> {
    const rules = await this.session.rules();

    return {
      toolName: this.call.toolName,
      mode: this.call.mode(),
      signal: this.call.signal,
      variables: this.call.workspace.variables,
      firstUncovered: this.call.firstUncovered,
      rules,
      grants: () => this.session.grants.list(rules.paths.project),
    };
  }

  /** Resolves only if the user allows it. */
  private async askUser(
    preview: readonly Display[],
    always: Always,
    allowance?: Allowance,
  ): Promise<void> {
    const { scopes, rejects } = always;
    const { project } = (await this.session.rules()).paths;
    const request = permissionRequest(preview, always, project);
    const answer = await this.call.ask({ ...request, allowance });
    const choice = answer.type === 'selected' ? answer.optionId : undefined;

    const remember = async (effect: Grant['effect'], covered: readonly Scope[]): Promise<void> => {
      for (const scope of covered) await this.session.grants.add(project, { effect, scope });
    };

    if (choice === 'allow_once') return;
    if (choice === 'allow_always' && scopes.length > 0) return remember('allow', scopes);
    if (choice === 'reject_always') await remember('deny', rejects);

    throw refusalIn(answer);
  }
}

interface PermissionGateOptions {
  readonly rules: Configuration['permissions'];
  readonly grants: GrantStorePort;
  /** Berth's own folder. */
  readonly home: string;
  /** What `~` stands for in rules. */
  readonly userHome?: string;
  /** That of commands, which says where Git finds the user's settings. */
  readonly environment?: Environment;
  /** The folder of the session's kept output, which is read unasked. */
  readonly keptOutput?: string;
  /** Where the user's own skills are, whose files are read unasked too. */
  readonly skillFolders?: readonly string[];
  /** The hooks, servers and key commands in use, whose scripts run later. */
  readonly startedLines?: (workspace: Workspace) => readonly StartedLine[];
  readonly policy?: SessionPolicy;
}

/** Decides for one session what tools may do, by its mode, the rules and the user's answers. */
export class PermissionGate {
  private rules: Rules = { allow: [], ask: [], deny: [] };
  private workspaces = new WeakMap<Workspace, WorkspaceRules>();

  /** Throws `configuration` if a rule cannot be parsed. */
  constructor(private readonly options: PermissionGateOptions) {
    this.adopt(options.rules);
  }

  /** Takes the rules of a client that joins. Others may rely on a deny or ask rule, so none is dropped. */
  adopt({ allow, ask = [], deny }: Configuration['permissions']): void {
    const joined = (old: readonly Rule[], added: readonly string[]): Rule[] =>
      [...new Set([...old.map(({ text }) => text), ...added])].map(parseRule);

    this.rules = {
      allow: allow.map(parseRule),
      ask: joined(this.rules.ask, ask),
      deny: joined(this.rules.deny, deny),
    };
    this.workspaces = new WeakMap();
  }

  forCall(call: CallOptions): CallPermissions {
    const { grants, policy } = this.options;

    return new CallGate(call, {
      grants,
      policy,
      ban: this.banOf(call.toolName),
      asksAlways: this.rules.ask.some(
        (rule) =>
          (!rule.pattern || rule.pattern.type === 'name') && restrictsTool(rule, call.toolName),
      ),
      rules: () => this.rulesIn(call.workspace),
    });
  }

  /** The deny rule against every use of a tool. */
  banOf(toolName: string): Rule | undefined {
    return this.rules.deny.find((rule) => !rule.pattern && restrictsTool(rule, toolName));
  }

  /** The deny rule against one skill or one kind of subagent. */
  ruleAgainstNamed(toolName: string, name: string): Rule | undefined {
    return this.rules.deny.find(
      ({ tool, pattern }) =>
        tool === toolName && pattern?.type === 'name' && pattern.name === name.toLowerCase(),
    );
  }

  /** A test for the files that deny rules keep from being read, for what is read outside any call. */
  async hiddenFiles(workspace: Workspace): Promise<PathTest> {
    if (this.rules.deny.length === 0) return () => false;

    const denying = await (await this.rulesIn(workspace)).denying('read', 'read_file');

    return (path) => denying(path) !== undefined;
  }

  /** The deny rule that hides a file, by the path given or by where it leads. */
  async ruleAgainstReading(workspace: Workspace, path: string): Promise<Rule | undefined> {
    if (this.rules.deny.length === 0) return undefined;

    const rules = await this.rulesIn(workspace);
    const denying = await rules.denying('read', 'read_file');

    // A path that cannot be followed leads to nothing that could be read.
    return denying(path) ?? denying(await rules.paths.realOrGiven(path));
  }

  /** Whether a rule that asked would be about this access, whatever the mode and the other rules. */
  async fallsUnder(
    rule: Rule,
    access: Access,
    { toolName, workspace }: Pick<CallOptions, 'toolName' | 'workspace'>,
  ): Promise<boolean> {
    if (!rule.pattern && restrictsTool(rule, toolName)) return true;
    if (access.type === 'internal') return false;

    const { paths, userHome, environment } = await this.rulesIn(workspace);
    const only = { allow: [], ask: [rule], deny: [] };

    return isAskedFor(access, {
      toolName,
      mode: 'default',
      rules: new WorkspaceRules(only, paths, userHome, environment),
      grants: () => Promise.resolve([]),
    });
  }

  async sandboxPolicy(
    workspace: Workspace,
    holdsSecret: (text: string) => boolean,
  ): Promise<SandboxPolicy> {
    const { sandboxPolicy } = await import('./sandbox-policy.js');
    const rules = await this.rulesIn(workspace);

    return sandboxPolicy(rules, await this.options.grants.list(rules.paths.project), holdsSecret);
  }

  private async rulesIn(workspace: Workspace): Promise<WorkspaceRules> {
    const { home, userHome, keptOutput, skillFolders, environment = {} } = this.options;

    const rules =
      this.workspaces.get(workspace) ??
      new WorkspaceRules(
        this.rules,
        await WorkspacePaths.of(workspace, home, keptOutput, skillFolders),
        userHome,
        environment,
        () => this.options.startedLines?.(workspace) ?? [],
      ).allowing(workspace.allow);
    this.workspaces.set(workspace, rules);

    return rules;
  }
}
