// Trust is stored as the grant of a tool that cannot exist, since no tool's name has a blank. It
// allows no call, and needs no new kind of `Scope`, which an embedder's store might not keep.
import type { ProjectOffer } from '../../ports/configuration.js';
import type { Grant } from '../../ports/grant-store.js';

const NAME = /^trusted \w+ (.+)$/s;

export function trustGrant({ fingerprint, path }: ProjectOffer): Grant {
  return { effect: 'allow', scope: { type: 'tool', name: `trusted ${fingerprint} ${path}` } };
}

/** The file that a grant trusts, if it is such a grant. */
export function fileTrustedBy({ scope }: Grant): string | undefined {
  return scope.type === 'tool' ? NAME.exec(scope.name)?.[1] : undefined;
}
