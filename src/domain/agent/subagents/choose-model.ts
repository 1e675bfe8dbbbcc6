import type { ModelPort } from '../../../ports/model.js';
import type { AgentKind } from '../../base/events/values.js';
import { oneLine } from '../../base/text/cut.js';
import { code } from '../../base/text/format.js';
import { MODEL_NAME, modelIdOf, providerIdOf } from '../../setup/model-name.js';
import { infoIfUsable } from '../../setup/options.js';

interface Choice {
  /** Absent for the session's own. */
  readonly model?: string;
  /** Why it is the session's own, as a clause: where that is to be expected, and where not. */
  readonly remark?: string;
  readonly mistake?: string;
}

/** Claude Code's `sonnet` and `opus[1m]`, or the full id of such a model. */
const FAMILY = /^(?:claude-(?:[\d.]+-)*)?(sonnet|opus|haiku|fable)(?:-[\w.-]+|\[\w+\]|plan)?$/i;

/** The model of a subagent. Only a file of the user's own can send their code to another provider. */
export function chooseModel(
  { model: given = '', isUsers }: Pick<AgentKind, 'model' | 'isUsers'>,
  current: string,
  models: ModelPort,
): Choice {
  const wanted = given.replace(/^[“‘]|[”’]$/g, '');
  if (/^(?:inherit|default)?$/i.test(wanted) || wanted === current) return {};

  const provider = providerIdOf(current);
  const offered = [current, ...models.choices().map(({ id }) => id)].filter(
    (id) => providerIdOf(id) === provider,
  );

  const family = FAMILY.exec(wanted)?.[1]?.toLowerCase();
  const match =
    offered.find((id) => modelIdOf(id) === wanted) ??
    offered.find((id) => family !== undefined && modelIdOf(id).toLowerCase().includes(family));
  if (match !== undefined) return match === current ? {} : { model: match };

  const instead = (why: string): string =>
    `the model ${code(oneLine(wanted, 100))} ${why}, so the session's is used`;

  if (family !== undefined) return { remark: instead("is not among its provider's") };
  if (!MODEL_NAME.test(wanted) || !infoIfUsable(models, wanted)) {
    return { mistake: instead('is unknown or not set up') };
  }

  return isUsers || providerIdOf(wanted) === provider
    ? { model: wanted }
    : { mistake: instead("is another provider's, which a project cannot choose") };
}
