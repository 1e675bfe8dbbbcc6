import type { Configuration } from '../../ports/configuration.js';
import type { GrantStorePort } from '../../ports/grant-store.js';
import type { Workspace } from '../workspace/workspace.js';
import type { CallPermissions } from './access.js';
import { CallGate, type CallOptions, type PermissionPolicy } from './call-gate.js';
import { Places } from './places.js';
import { namesTool, parseRule } from './rule.js';
import { type Rules, WorkspaceRules } from './workspace-rules.js';

interface PermissionGateOptions {
  readonly rules: Configuration['permissions'];
  readonly grants: GrantStorePort;
  /** Berth's own folder. */
  readonly home: string;
  /** What `~` stands for in rules. */
  readonly userHome?: string;
  readonly policy?: PermissionPolicy;
}

/** Decides for one session what tools may do, by its mode, the rules and the user's answers. */
export class PermissionGate {
  private readonly rules: Rules;
  private readonly workspaces = new WeakMap<Workspace, WorkspaceRules>();

  /** Throws `configuration` if a rule cannot be parsed. */
  constructor(private readonly options: PermissionGateOptions) {
    const { allow, deny } = options.rules;

    this.rules = { allow: allow.map(parseRule), deny: deny.map(parseRule) };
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

  private async rulesIn(workspace: Workspace): Promise<WorkspaceRules> {
    const { home, userHome } = this.options;

    const rules =
      this.workspaces.get(workspace) ??
      new WorkspaceRules(this.rules, await Places.of(workspace, home), userHome).allowing(
        workspace.allow,
      );
    this.workspaces.set(workspace, rules);

    return rules;
  }
}
