import { mkdtemp, readdir, rm, truncate } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { ModelListFiles } from '../../../src/adapters/local/store/model-lists.js';

test("a vendor's list of models is kept in the home's cache for another process", async () => {
  const home = await mkdtemp(join(tmpdir(), 'berth-lists-'));

  try {
    await new ModelListFiles(home).write('vendor', 'old');
    await new ModelListFiles(home).write('vendor', 'new');

    expect(await new ModelListFiles(home).read('vendor')).toBe('new');
    expect(await readdir(join(home, 'cache'))).toEqual(['models-vendor.txt']);

    await truncate(join(home, 'cache', 'models-vendor.txt'), 9_000_000);
    expect((await new ModelListFiles(home).read('vendor')).length).toBe(0);
  } finally {
    await rm(home, { recursive: true });
  }
});
