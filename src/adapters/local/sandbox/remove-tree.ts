import { execFile } from 'node:child_process';
import { rm } from 'node:fs/promises';

/** Also of folders that a tool made read-only, as Go does, or is still writing in. Never rejects. */
export async function removeTree(folder: string): Promise<void> {
  const remove = (): Promise<void> => rm(folder, { recursive: true, force: true, maxRetries: 3 });

  await remove()
    .catch(async () => {
      await new Promise((resolve) => execFile('/bin/chmod', ['-R', 'u+rwX', folder], resolve));
      await remove();
    })
    .catch(() => undefined);
}
