import assert from 'node:assert/strict';
import { keyOf } from '../domain/permissions/grant.js';
import type { Grant, GrantStorePort } from '../ports/grant-store.js';

const STATUS: Grant = { effect: 'allow', scope: { type: 'command', words: ['git', 'status'] } };

const EVERY_KIND: readonly Grant[] = [
  STATUS,
  { effect: 'allow', scope: { type: 'command', words: ['ls', 'a'], pattern: ['ls', '<paths>'] } },
  { ...STATUS, effect: 'deny' },
  { effect: 'allow', scope: { type: 'line', line: 'git status' } },
  { effect: 'allow', scope: { type: 'read', path: '/a b/ü' } },
  { effect: 'allow', scope: { type: 'edit', path: '/a b/ü' } },
  { effect: 'deny', scope: { type: 'host', host: 'example.com:8080' } },
  { effect: 'allow', scope: { type: 'tool', name: 'mcp__a__b' } },
];

/** The subject is an empty store. */
export const grantStoreContract: readonly {
  name: string;
  run(store: GrantStorePort): Promise<void>;
}[] = [
  {
    name: 'keeps every grant of those added at the same time',
    async run(store) {
      await Promise.all(EVERY_KIND.map((grant) => store.add('/p', grant)));

      assert.deepEqual((await store.list('/p')).map(keyOf).sort(), EVERY_KIND.map(keyOf).sort());
    },
  },
  {
    name: 'keeps projects apart, nested ones too',
    async run(store) {
      await store.add('/p', STATUS);

      assert.equal((await store.list('/p/inner')).length, 0);
      assert.equal((await store.list('/q')).length, 0);
    },
  },
  {
    name: 'keeps a repeated grant once',
    async run(store) {
      await store.add('/p', STATUS);
      await store.add('/p', { ...STATUS });

      assert.equal((await store.list('/p')).length, 1);
    },
  },
  {
    name: 'removes only the grant named, also when it is gone already',
    async run(store) {
      for (const grant of EVERY_KIND) await store.add('/p', grant);
      await store.list('/p');

      await store.remove('/p', STATUS);
      await store.remove('/p', STATUS);
      await store.remove('/q', STATUS);

      const left = EVERY_KIND.slice(1).map(keyOf);
      assert.deepEqual((await store.list('/p')).map(keyOf).sort(), left.sort());
    },
  },
];
