import type { Grant, Scope } from '../../ports/grant-store.js';
import type { Display } from '../base/events/cards.js';
import type { InteractionRequest } from '../base/events/interactions.js';
import type { Access } from './access.js';
import type { Always } from './finding.js';
import { describeScope } from './grant.js';

/** What the user must see in full, if the tool shows nothing itself. */
function defaultPreview(access: Access): Display[] {
  if (access.type === 'command') return [{ type: 'text', text: access.command }];

  return access.type === 'fetch' ? [{ type: 'text', text: access.url }] : [];
}

function inWords(effect: Grant['effect'], scopes: readonly Scope[], project: string): string {
  const covered = scopes.map((scope) =>
    describeScope({ effect, scope }, project, (text) => `"${text}"`),
  );

  return `${covered.join(' and ')} in this project`;
}

/** An option's id is its kind. Without scopes nothing can be remembered, so "always" is left out. */
export function permissionRequest(
  access: Access,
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
    preview: preview.length > 0 ? [...preview] : defaultPreview(access),
    options: options
      .filter(({ kind }) => isOffered[kind])
      .map((option) => ({ id: option.kind, ...option })),
  };
}
