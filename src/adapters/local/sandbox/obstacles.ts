import { Failure } from '../../../domain/base/failure.js';
import { oneLine } from '../../../domain/base/text/cut.js';
import type { Obstacle } from '../../../ports/sandbox.js';

const SAID_CHARACTERS = 300;

/** Something that keeps every command from being confined. */
export class Obstructed extends Failure {
  constructor(readonly obstacle: Obstacle) {
    super('terminal_failed', `The command did not run. ${obstacle.cause} ${obstacle.remedy}`);
  }
}

const REMEDIES: readonly (readonly [RegExp, string])[] = [
  [
    /uid map|RTM_NEW/,
    'On Ubuntu, AppArmor does this: install apparmor-profiles, link /usr/share/apparmor/extra-profiles/bwrap-userns-restrict into /etc/apparmor.d, and load it with apparmor_parser -r.',
  ],
  [/Unknown option/, 'Install bubblewrap 0.5 or later.'],
  [
    /namespace|not permitted|mount/i,
    'Allow unprivileged user namespaces (sysctl user.max_user_namespaces, kernel.unprivileged_userns_clone). A container must allow them too.',
  ],
];

/** From what bubblewrap or nsenter said as it failed. */
export function cannotStart(said: string): Obstructed {
  const remedy = REMEDIES.find(([sign]) => sign.test(said))?.[1];

  return new Obstructed({
    cause: `The sandbox could not start (${oneLine(said.trim(), SAID_CHARACTERS) || 'no reason was given'}).`,
    remedy: remedy ?? 'Check that "bwrap --unshare-all --ro-bind / / true" works.',
  });
}
