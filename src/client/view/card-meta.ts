import * as z from 'zod';
import { jsonToShow } from '../../domain/base/text/json.js';

/** A key of the wrong shape is passed over, like one that is not known. */
const lenient = <T extends z.ZodType>(schema: T): z.ZodCatch<z.ZodOptional<T>> =>
  schema.optional().catch(undefined);

/** The `_meta` keys that editors understand on a tool call. */
const CardMeta = z.object({
  tool_name: lenient(z.string()),
  terminal_info: lenient(z.object({ terminal_id: z.string() })),
  terminal_output: lenient(z.object({ terminal_id: z.string(), data: z.string() })),
  terminal_exit: lenient(
    z.object({
      terminal_id: z.string(),
      exit_code: z.number().nullish(),
      signal: z.string().nullish(),
    }),
  ),
  subagent_session_info: lenient(z.object({ session_id: z.string() })),
  sandbox_authorization: lenient(
    z.object({
      command: z.string().nullish(),
      reason: z.string().nullish(),
      network_hosts: z.array(z.string()).nullish(),
      network_all_hosts: z.boolean().nullish(),
      allow_fs_write_all: z.boolean().nullish(),
      unsandboxed: z.boolean().nullish(),
      warn_windows_fs: z.boolean().nullish(),
      write_paths: z.array(z.unknown()).nullish(),
    }),
  ),
  sandbox_fallback_authorization: lenient(
    z.object({ command: z.string().nullish(), reason: z.string() }),
  ),
  sandbox_not_applied: lenient(z.union([z.string(), z.record(z.string(), z.unknown())])),
});
export type CardMeta = z.infer<typeof CardMeta>;

export function readCardMeta(meta: unknown): CardMeta {
  return CardMeta.safeParse(meta).data ?? {};
}

/** What the keys say about subagents and sandboxes, in words. */
export function remarksOf(meta: CardMeta): string[] {
  const { subagent_session_info: subagent, sandbox_not_applied: notApplied } = meta;
  const { sandbox_authorization: wanted, sandbox_fallback_authorization: fallback } = meta;

  const remarks = [
    subagent && `Subagent session ${subagent.session_id}`,
    wanted?.command,
    wanted?.reason,
    wanted?.unsandboxed && 'Runs outside the sandbox.',
    wanted?.network_all_hosts && 'May reach any host.',
    wanted?.network_hosts?.length && `May reach ${wanted.network_hosts.join(', ')}.`,
    wanted?.allow_fs_write_all && 'May write anywhere.',
    wanted?.write_paths?.length && `May write to ${wanted.write_paths.map(asText).join(', ')}.`,
    wanted?.warn_windows_fs && 'The sandbox is weaker on Windows drives.',
    fallback?.command,
    fallback && `The sandbox could not be used: ${fallback.reason}`,
    notApplied && `No sandbox was applied: ${asText(notApplied)}`,
  ];

  return remarks.filter((remark) => typeof remark === 'string').filter((remark) => remark !== '');
}

function asText(value: unknown): string {
  return typeof value === 'string' ? value : jsonToShow(value);
}
