// Each input takes milliseconds in linear time, and many minutes in quadratic time.
import { runInNewContext } from 'node:vm';
import { expect, test } from '@jest/globals';
import { baseUrlFor } from '../../src/adapters/local/config/base-url.js';
import { JsonDocument } from '../../src/adapters/local/config/json-document.js';
import { readServers } from '../../src/adapters/local/config/server-entries.js';
import { urlOf } from '../../src/adapters/models/endpoint.js';
import { offlineReply } from '../../src/adapters/models/offline-reply.js';
import { STATED_WINDOW } from '../../src/adapters/models/refusal-signs.js';
import { valueIn } from '../../src/domain/agent/reply-value.js';
import { budgetIn } from '../../src/domain/base/text/budget.js';
import { referencesIn } from '../../src/domain/base/text/references.js';
import { publicPartOf } from '../../src/domain/permissions/public-parts.js';
import { closeFences } from '../../src/domain/session/export/export-markdown.js';
import { findMatches } from '../../src/domain/workspace/find-text.js';
import type { Provider } from '../../src/ports/configuration.js';
import type { ModelRequest } from '../../src/ports/model.js';

const run = (text: string) => text.repeat(2_000_000);

/** Jest's own timeout cannot interrupt a regular expression. */
const unlessHung = (work: () => unknown): unknown =>
  runInNewContext('work()', { work }, { timeout: 30_000 });

const slashes = `http://a.test${run('/')}v1`;

function offlineAnswer(text: string) {
  const messages = [{ role: 'user', content: [{ type: 'text', text }] }];
  const request = { messages, tools: [] } as unknown as ModelRequest;

  return JSON.stringify([...offlineReply(request, new AbortController().signal)]);
}

function placeOfLastKey() {
  const names = Array.from({ length: 30_000 }, (_, index) => `s${index}`);
  const document = new JsonDocument('f', `{${names.map((name) => `"${name}":0`).join(',\n')}}`);

  return names.map((name) => document.locate([name])).at(-1);
}

const serversOf = (command: string) => readServers({ a: { command } }, 'project', String).servers;

test.each<[string, () => boolean]>([
  ['entries in a file', () => placeOfLastKey() === 'f, line 30000: "s29999"'],
  ['open variables in a command', () => serversOf('${'.repeat(500_000)).length === 1],
  ['slashes in a configured address', () => baseUrlFor('openai-chat', slashes) === slashes],
  [
    "slashes in a request's address",
    () => urlOf({ api: 'openai-chat', baseUrl: slashes } as Provider, '/a').href === `${slashes}/a`,
  ],
  ['notes that never close', () => offlineAnswer(run('<context_note>')).includes('stand-in')],
  ['digits in a refusal', () => !STATED_WINDOW.some((pattern) => pattern.test(run('1')))],
  ['tildes before a carriage return', () => closeFences(`${run('~')}\ra`).endsWith('~')],
  ['fences in a reply', () => valueIn(`${run('```a\n')}{}`, {}) === '{}'],
  ['backticks in a reply', () => valueIn(`${run('`')}\n{}`, {}) === '{}'],
  ['blanks after a fence', () => valueIn(`~~~${run(' ')}!\n{}`, {}) === '{}'],
  ['tildes in instructions', () => referencesIn(`@a\n${run('~')}\rb`).length === 1],
  ['letters in a setting', () => publicPartOf('/.npmrc')!(`a=${run('b')}`).endsWith('b')],
  ['digits in a budget', () => budgetIn(`${run('1')}x`) === undefined],
  ['blanks in an edited file', () => findMatches(`${run(' ')}a`, 'b ').matches.length === 0],
  ['blanks in old_text', () => findMatches('a', `${run(' ')}b`).matches.length === 0],
  [
    'one letter in both',
    () => findMatches(run('aaaa'), `${run('a')}b${run('a')}`).matches.length === 0,
  ],
])('a long run of %s is read in linear time', (_name, work) => {
  expect(unlessHung(work)).toBe(true);
});
