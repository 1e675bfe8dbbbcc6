import type { Display } from '../events/cards.js';
import type { InteractionRequest } from '../events/interactions.js';
import type { Access } from './access.js';
import { describeScope, type Scope } from './grant.js';

/** What the user must see in full, if the tool shows nothing itself. */
function defaultPreview(access: Access): Display[] {
  if (access.type === 'command') return [{ type: 'text', text: access.command }];

  return access.type === 'fetch' ? [{ type: 'text', text: access.url }] : [];
}

/** An option's id is its kind. Without scopes nothing can be remembered, so "always" is left out. */
export function permissionRequest(
  access: Access,
  preview: readonly Display[],
  scopes: readonly Scope[],
  project: string,
): InteractionRequest {
  const covered = scopes.map((scope) => describeScope(scope, project, (text) => `"${text}"`));
  const scope = `${covered.join(' and ')} in this project`;

  const options = [
    { kind: 'allow_once', label: 'Allow once' },
    { kind: 'allow_always', label: `Always allow ${scope}` },
    { kind: 'reject_once', label: 'Reject' },
    { kind: 'reject_always', label: `Always reject ${scope}` },
  ] as const;

  return {
    kind: 'permission',
    preview: preview.length > 0 ? [...preview] : defaultPreview(access),
    options: options
      .filter(({ kind }) => scopes.length > 0 || kind.endsWith('once'))
      .map((option) => ({ id: option.kind, ...option })),
  };
}
