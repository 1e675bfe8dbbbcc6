import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, describe, test } from '@jest/globals';
import { FileGrantStore } from '../../src/adapters/local/file-grant-store.js';
import { MemoryGrantStore } from '../../src/adapters/memory/memory-grant-store.js';
import { grantStoreContract } from '../../src/testing/grant-store.js';

const folder = mkdtempSync(join(tmpdir(), 'berth-grants-'));
afterAll(() => rmSync(folder, { recursive: true }));

describe.each([
  ['in memory', () => new MemoryGrantStore()],
  ['in files', () => new FileGrantStore(mkdtempSync(join(folder, 'home-')))],
])('a grant store %s', (_, make) => {
  for (const { name, run } of grantStoreContract) test(name, () => run(make()));
});
