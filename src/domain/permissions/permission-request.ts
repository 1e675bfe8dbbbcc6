import type { Display } from '../events/cards.js';
import type { InteractionRequest } from '../events/interactions.js';
import type { Access } from './access.js';
import { describeScope, type Scope } from './grant.js';

/** What the user must see in full, if the tool shows nothing itself. */
function defaultPreview(access: Access): Display[] {
  if (access.type === 'command') return [{ type: 'text', text: access.command }];

  return access.type === 'fetch' ? [{ type: 'text', text: access.url }] : [];
}

/** Rejecting a line of several commands says nothing against each of them. */
export function scopesToReject(access: Access, scopes: readonly Scope[]): readonly Scope[] {
  const isCompound = access.type === 'command' && scopes.length > 1;

  return isCompound ? [{ type: 'line', line: access.command.trim() }] : scopes;
}

function inWords(scopes: readonly Scope[], project: string): string {
  const covered = scopes.map((scope) => describeScope(scope, project, (text) => `"${text}"`));

  return `${covered.join(' and ')} in this project`;
}

/** An option's id is its kind. Without scopes nothing can be remembered, so "always" is left out. */
export function permissionRequest(
  access: Access,
  preview: readonly Display[],
  scopes: readonly Scope[],
  project: string,
): Extract<InteractionRequest, { kind: 'permission' }> {
  const rejected = scopesToReject(access, scopes);

  const options = [
    { kind: 'allow_once', label: 'Allow once' },
    { kind: 'allow_always', label: `Always allow ${inWords(scopes, project)}` },
    { kind: 'reject_once', label: 'Reject' },
    { kind: 'reject_always', label: `Always reject ${inWords(rejected, project)}` },
  ] as const;

  return {
    kind: 'permission',
    preview: preview.length > 0 ? [...preview] : defaultPreview(access),
    options: options
      .filter(({ kind }) => scopes.length > 0 || kind.endsWith('once'))
      .map((option) => ({ id: option.kind, ...option })),
  };
}
