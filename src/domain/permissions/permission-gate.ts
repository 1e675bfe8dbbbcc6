import type { Configuration, Environment } from '../../ports/configuration.js';
import type { GrantStorePort } from '../../ports/grant-store.js';
import type { Workspace } from '../workspace/workspace.js';
import type { CallPermissions } from './access.js';
import { CallGate, type CallOptions, type PermissionPolicy } from './call-gate.js';
import { Places } from './places.js';
import { namesTool, parseRule, type Rule } from './rule.js';
import { type Rules, WorkspaceRules } from './workspace-rules.js';

interface PermissionGateOptions {
  readonly rules: Configuration['permissions'];
  readonly grants: GrantStorePort;
  /** Berth's own folder. */
  readonly home: string;
  /** What `~` stands for in rules. */
  readonly userHome?: string;
  /** That of commands, which says where Git finds the user's settings. */
  readonly environment?: Environment;
  readonly policy?: PermissionPolicy;
}

/** Decides for one session what tools may do, by its mode, the rules and the user's answers. */
export class PermissionGate {
  private rules: Rules = { allow: [], deny: [] };
  private workspaces = new WeakMap<Workspace, WorkspaceRules>();

  /** Throws `configuration` if a rule cannot be parsed. */
  constructor(private readonly options: PermissionGateOptions) {
    this.adopt(options.rules);
  }

  /** Takes the rules of a client that joins. Others may rely on a deny rule, so none is dropped. */
  adopt({ allow, deny }: Configuration['permissions']): void {
    const denials = new Set([...this.rules.deny.map(({ text }) => text), ...deny]);

    this.rules = { allow: allow.map(parseRule), deny: [...denials].map(parseRule) };
    this.workspaces = new WeakMap();
  }

  forCall(call: CallOptions): CallPermissions {
    const { grants, policy } = this.options;

    return new CallGate(call, {
      grants,
      policy,
      ban: this.rules.deny.find((rule) => !rule.pattern && namesTool(rule, call.toolName)),
      rules: () => this.rulesIn(call.workspace),
    });
  }

  /** A test for the files that deny rules keep from being read, for what is read outside any call. */
  async hiddenFiles(workspace: Workspace): Promise<(path: string) => boolean> {
    if (this.rules.deny.length === 0) return () => false;

    const rules = await this.rulesIn(workspace);
    const denying = await rules.finder('deny', rules.aboutFiles('deny', 'read', 'read_file'));

    return (path) => denying(path) !== undefined;
  }

  /** The deny rule that hides a file, by the path given or by where it leads. */
  async ruleAgainstReading(workspace: Workspace, path: string): Promise<Rule | undefined> {
    if (this.rules.deny.length === 0) return undefined;

    const rules = await this.rulesIn(workspace);
    const denying = await rules.finder('deny', rules.aboutFiles('deny', 'read', 'read_file'));

    // A path that cannot be followed leads to nothing that could be read.
    return denying(path) ?? denying(await rules.places.realOrGiven(path));
  }

  private async rulesIn(workspace: Workspace): Promise<WorkspaceRules> {
    const { home, userHome, environment = {} } = this.options;

    const rules =
      this.workspaces.get(workspace) ??
      new WorkspaceRules(
        this.rules,
        await Places.of(workspace, home),
        userHome,
        environment,
      ).allowing(workspace.allow);
    this.workspaces.set(workspace, rules);

    return rules;
  }
}
