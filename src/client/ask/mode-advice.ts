import type { PermissionOption } from '@agentclientprotocol/sdk/unstable';
import { namesBelow, resolvePath } from '../../domain/workspace/paths.js';
import type { Setting } from '../session/settings.js';
import type { Card } from '../view/card.js';

const GUARDED_FOLDERS = ['.git', '.berth'];

/** The ids of Berth's options when it puts a question that has only one answer. */
const LONE_ANSWER = /^(?:choice_0|accept) (?:decline|skip)$/;

/** Says how a call that nobody could be asked about can be allowed. */
export function adviseMode(
  card: Card,
  options: readonly PermissionOption[],
  modes: Setting | undefined,
  cwd: string,
): string {
  if (isQuestion(card, options)) return 'To answer it, run again in a terminal.';

  const others = modes?.values.map(({ value }) => value).filter((v) => v !== modes.current) ?? [];
  const sufficient = isOrdinaryEdit(card, cwd) ? ['auto-edit', 'yolo'] : ['yolo'];
  const mode = sufficient.find((each) => others.includes(each));

  if (others.length === 0 || modes?.current === 'yolo') {
    return 'No --mode allows it. To be asked, run again in a terminal.';
  }

  if (mode) return `To allow it, run again with --mode ${mode}.`;

  return `To allow it, run again in a terminal or with another --mode: ${others.join(', ')}.`;
}

/** An agent that cannot send a form offers each answer as a way to allow the call. */
function isQuestion({ kind }: Card, options: readonly PermissionOption[]): boolean {
  if (LONE_ANSWER.test(options.map(({ optionId }) => optionId).join(' '))) return true;

  return kind !== 'switch_mode' && options.filter((each) => each.kind === 'allow_once').length > 1;
}

function isOrdinaryEdit({ kind, content }: Card, cwd: string): boolean {
  const isOrdinary = (path: string): boolean =>
    namesBelow(cwd, resolvePath(cwd, path))?.every((name) => !GUARDED_FOLDERS.includes(name)) ??
    false;

  return (
    (kind === 'edit' || kind === 'switch_mode') &&
    content.every((item) => item.type !== 'diff' || isOrdinary(item.path))
  );
}
