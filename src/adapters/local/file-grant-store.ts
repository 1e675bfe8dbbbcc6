import { readFile, rm } from 'node:fs/promises';
import { join } from 'node:path';
import * as z from 'zod';
import { digest } from '../../domain/base/text/digest.js';
import { parseJson } from '../../domain/base/text/json.js';
import { keyOf } from '../../domain/permissions/grant.js';
import type { Grant, GrantStorePort } from '../../ports/grant-store.js';
import { ignoreMissing } from './files/disk-errors.js';
import { inStorage, namesIn, writePrivateFile } from './store/private-files.js';

interface Entry {
  readonly project: string;
  readonly grant: Grant;
}

function entrySchema(): z.ZodType<Entry> {
  const scope = z.discriminatedUnion('type', [
    z.object({
      type: z.literal('command'),
      words: z.array(z.string()).min(1),
      pattern: z.array(z.string()).optional(),
    }),
    z.object({ type: z.literal('line'), line: z.string() }),
    z.object({ type: z.literal('read'), path: z.string() }),
    z.object({ type: z.literal('edit'), path: z.string() }),
    z.object({ type: z.literal('host'), host: z.string() }),
    z.object({ type: z.literal('tool'), name: z.string() }),
  ]);

  return z.object({
    project: z.string(),
    grant: z.object({ effect: z.enum(['allow', 'deny']), scope }),
  });
}

function fileNameOf(grant: Grant): string {
  return `${digest(keyOf(grant))}.json`;
}

/**
 * Keeps each grant in a file of its own, named after its content. So processes need no lock, a
 * damaged file costs only itself, and a file that was read once need not be read again.
 */
export class FileGrantStore implements GrantStorePort {
  private readonly known = new Map<string, Entry>();
  private schema: z.ZodType<Entry> | undefined;

  constructor(private readonly home: string) {}

  list(project: string): Promise<readonly Grant[]> {
    const folder = this.folderOf(project);

    return inStorage(`read the remembered permissions in ${folder}`, async () => {
      const grants: Grant[] = [];

      for (const name of await namesIn(folder)) {
        const entry = name.endsWith('.json') ? await this.read(join(folder, name)) : undefined;

        // A copy under another name could never be revoked.
        if (entry?.project === project && name === fileNameOf(entry.grant)) {
          grants.push(entry.grant);
        }
      }

      return grants;
    });
  }

  add(project: string, grant: Grant): Promise<void> {
    return this.change(project, grant, (path) =>
      writePrivateFile(path, `${JSON.stringify({ project, grant })}\n`, true),
    );
  }

  remove(project: string, grant: Grant): Promise<void> {
    return this.change(project, grant, (path) => rm(path, { force: true }));
  }

  private change(
    project: string,
    grant: Grant,
    apply: (path: string) => Promise<void>,
  ): Promise<void> {
    const folder = this.folderOf(project);

    return inStorage(`change the remembered permissions in ${folder}`, () =>
      apply(join(folder, fileNameOf(grant))),
    );
  }

  private folderOf(project: string): string {
    return join(this.home, 'grants', digest(project));
  }

  /** Undefined if the file is damaged, or has just been revoked. */
  private async read(path: string): Promise<Entry | undefined> {
    const entry = this.known.get(path) ?? (await this.load(path));
    if (entry) this.known.set(path, entry);

    return entry;
  }

  private async load(path: string): Promise<Entry | undefined> {
    const text = await readFile(path, 'utf8').catch(ignoreMissing);
    this.schema ??= entrySchema();

    return this.schema.safeParse(parseJson(text ?? '')).data;
  }
}
