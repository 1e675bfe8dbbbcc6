import assert from 'node:assert/strict';
import type { WebPort } from '../ports/web.js';

export interface WebSubject {
  readonly web: WebPort;
  /** An address at which nothing answers. */
  readonly unreachable: string;

  /** Each of these sets up an answer and returns its address. */
  page(text: string, status: number): string;
  redirect(location: string): string;
}

const never = (): AbortSignal => new AbortController().signal;

export const webContract: readonly { name: string; run(subject: WebSubject): Promise<void> }[] = [
  {
    name: 'returns the text of a page',
    async run(subject) {
      const response = await subject.web.get(subject.page('grün 🌱', 200), never());

      assert.deepEqual(response, { type: 'page', status: 200, text: 'grün 🌱', truncated: false });
    },
  },
  {
    name: 'takes an error status for an answer',
    async run(subject) {
      const response = await subject.web.get(subject.page('gone', 404), never());

      assert.deepEqual(response, { type: 'page', status: 404, text: 'gone', truncated: false });
    },
  },
  {
    name: 'reports a redirect without following it',
    async run(subject) {
      const response = await subject.web.get(subject.redirect('/elsewhere'), never());

      assert.deepEqual(response, { type: 'redirect', location: '/elsewhere' });
    },
  },
  {
    name: 'rejects when nothing answers',
    async run({ web, unreachable }) {
      await assert.rejects(web.get(unreachable, never()), { code: 'fetch_failed' });
    },
  },
  {
    name: 'rejects once aborted',
    async run(subject) {
      const fetching = subject.web.get(subject.page('text', 200), AbortSignal.abort());

      await assert.rejects(fetching, { code: 'cancelled' });
    },
  },
];
