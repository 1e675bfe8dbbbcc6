// Loaded only when there is such a file. It is another program's, so no mistake in it stops Berth.
import { getNodeValue, type ParseError, parseTree } from 'jsonc-parser';
import { messageOf } from '../../../domain/base/failure.js';
import { oneLine } from '../../../domain/base/text/cut.js';
import { code, codeList, count } from '../../../domain/base/text/format.js';
import { isObject, listOf, objectOf } from '../../../domain/base/text/json.js';
import { fromClaudeRule, type Origin } from '../../../domain/permissions/claude-rules.js';
import { notUtf8 } from '../../../domain/workspace/file-failures.js';
import { REPLACEMENT_CHARACTER } from '../../../domain/workspace/line-endings.js';
import type { SettingsFile } from '../../../ports/configuration.js';
import type { ProjectRules } from './schema.js';

export interface ClaudeSettings {
  readonly value: ProjectRules;
  readonly warnings: readonly string[];
  readonly account: SettingsFile;
}

const MOST_NAMED = 10;

/** As much as can be read, and the line of the first mistake. */
function readJson(text: string): { value: unknown; brokenLine?: number } {
  const errors: ParseError[] = [];
  const root = parseTree(text, errors, { allowTrailingComma: true, allowEmptyContent: true });
  const value: unknown = root ? getNodeValue(root) : {};
  const [error] = errors;
  if (!error) return { value };

  // What a word processor or a web page makes of quotes and blanks.
  const plain = text.replace(/[“”„]/g, '"').replace(/[^\S \t\r\n]|\u200b/g, ' ');
  if (plain !== text) return readJson(plain);

  return { value, brokenLine: text.slice(0, error.offset).split(/\r\n?|\n/).length };
}

/** Only what narrows counts: the deny and ask rules. */
export function parseClaudeSettings(path: string, text: string, origin: Origin): ClaudeSettings {
  const { value, brokenLine } = readJson(text);
  const { permissions = {}, ...settings } = objectOf(value);
  const { deny, ask, allow, ...granting } = objectOf(permissions);
  const mistakes: string[] = [];

  if (brokenLine !== undefined) {
    mistakes.push(`line ${brokenLine} is not valid JSON, so rules after it may be missed`);
  } else if (!isObject(value) || !isObject(permissions)) {
    mistakes.push('it has no "permissions" in { }, so no rule of it holds');
  }

  const translated = (given: unknown): string[][] =>
    [given ?? []].flat().flatMap((rule: unknown) => {
      const written = typeof rule === 'string' ? rule : JSON.stringify(rule);

      try {
        return [fromClaudeRule(written, origin)];
      } catch (error) {
        const reason = messageOf(error).replace(/^The .*? cannot be used: |\.$/gs, '');

        mistakes.push(`the rule ${code(oneLine(written, 100))} does not hold: ${reason}`);

        return [];
      }
    });

  const [denying, asking] = [translated(deny), translated(ask)];
  const ignored = Object.keys({ ...settings, ...granting }).filter((key) => key !== '$schema');
  const named = mistakes.slice(0, MOST_NAMED);

  if (mistakes.length > MOST_NAMED) named.push(`nor do ${mistakes.length - MOST_NAMED} more`);

  const remarks = [
    ...named,
    ...(listOf(allow).length > 0 ? ['its allow rules grant nothing'] : []),
    ...(ignored.length > 0 ? [`not in use: ${codeList(ignored, 2 * MOST_NAMED)}`] : []),
  ];

  const held = `${count(denying.length, 'deny rule')} and ${count(asking.length, 'ask rule')} hold`;

  return {
    value: { deny: [...new Set(denying.flat())], ask: [...new Set(asking.flat())] },

    warnings: [
      ...(named.length > 0 ? [`In ${path}, ${named.join('; ')}.`] : []),
      ...(text.includes(REPLACEMENT_CHARACTER) ? [notUtf8(path)] : []),
    ],

    account:
      denying.length + asking.length > 0
        ? { path, note: [held, ...remarks].join('; ') }
        : { path, unused: ['it has no deny or ask rule', ...remarks].join('; ') },
  };
}
