import { expect, test } from '@jest/globals';
import { FileConfiguration } from '../../../../src/adapters/local/config/file-configuration.js';
import { storedSessions } from '../../../../src/composition/stored-sessions.js';
import { Redactor } from '../../../../src/domain/base/text/redactor.js';
import { created } from '../../../../src/testing/session-store.js';
import { useTemporaryHome } from '../../../support/temporary-home.js';

const place = useTemporaryHome();

const nameWith = (more?: Record<string, string>) => storedSessions(place.environment(more)).name();
const load = (more: Record<string, string>) =>
  new FileConfiguration().load(place.environment(more));

test('the variable beats the file, and sessions are files without either', async () => {
  expect(await nameWith({ BERTH_STORE: ' ' })).toBe('files');

  place.write('config.json', { store: 'postgres://ann:made-up@127.0.0.1/one', mode: 'mistaken' });

  expect(await nameWith()).toBe('PostgreSQL at 127.0.0.1:5432/one as ann');
  expect(await nameWith({ BERTH_STORE: 'postgresql://127.0.0.1:1/two' })).toBe(
    'PostgreSQL at 127.0.0.1:1/two',
  );
});

test("a repository's file sets no store", async () => {
  place.write('project/.berth/config.json', { store: 'postgres://127.0.0.1:1/theirs' });

  const { warnings } = await new FileConfiguration().load(
    place.environment(),
    place.path('project'),
  );

  expect(warnings).toEqual([expect.stringContaining('"store" is ignored')]);
});

test('a broken file that may name a store is never taken for files', async () => {
  place.write('config.json', '{ "model": ');
  expect(await nameWith()).toBe('files');

  place.write('config.json', '{ "store": "postgres://127.0.0.1:1/one" "model": ');
  await expect(nameWith()).rejects.toThrow('a comma is missing');

  place.write('config.json', { store: 'mysql://ann:made-up@127.0.0.1/one' });
  await expect(nameWith()).rejects.toThrow(/"store" must be a postgres:\/\/ address\.$/);
});

test('a running Berth starts no session in a store that is no longer wanted', async () => {
  const store = storedSessions(place.environment());

  await store.list({}, 1);
  place.write('config.json', { store: 'postgres://127.0.0.1:1/one' });

  await expect(store.create('a', [created()])).rejects.toThrow('Restart it');
});

test.each([
  ['mysql://ann:made-up@127.0.0.1/one', 'must look like postgres://'],
  ['host=127.0.0.1 password=made-up', 'must look like postgres://'],
  ['postgres://ann:made-up/x@127.0.0.1/one', '%2F'],
  ['postgres://ann:1/made-up@127.0.0.1/one', '%2F'],
  ['postgres://ann:1?x=made-up@127.0.0.1/one', '%2F'],
  ['postgres://ann:1/made-up?x=y@127.0.0.1/one', '%2F'],
  ['postgres://ann:made-up@127.0.0.1/one?pool_size=0', 'from 1 to 1000 as pool_size'],
])('%s is refused, and not quoted', async (BERTH_STORE, advice) => {
  const message = await nameWith({ BERTH_STORE }).catch((error) => error.message);

  expect(message).toContain(advice);
  expect(message).not.toContain('made-up');
});

test.each<Record<string, string>>([
  { BERTH_STORE: 'postgres://ann:made-up%2Fsecret@127.0.0.1/one' },
  { BERTH_STORE: 'postgres://ann:made-up/secret@127.0.0.1/one' },
  { BERTH_STORE: 'postgres://127.0.0.1:1/one?user=ann&password=made-up%2Fsecret' },
  { BERTH_STORE: 'postgres://ann@127.0.0.1:1/one', PGPASSWORD: 'made-up/secret' },
  {
    BERTH_STORE: 'postgres://ann@127.0.0.1:1/one?application_name=a@b',
    PGPASSWORD: 'made-up/secret',
  },
])('the password of %j is masked and withheld', async (given) => {
  const { secrets, childEnvironment } = await load({ ...given, COPY: 'is made-up/secret' });

  expect(new Redactor(secrets).text('made-up/secret made-up%2Fsecret')).toBe(
    '[redacted] [redacted]',
  );
  expect(Object.keys(childEnvironment)).toEqual(['HOME']);
});

test('commands keep a PGPASSWORD that the store does not use', async () => {
  for (const BERTH_STORE of ['', 'postgres://ann:made-up@127.0.0.1/one']) {
    expect((await load({ BERTH_STORE, PGPASSWORD: 'mine' })).childEnvironment.PGPASSWORD).toBe(
      'mine',
    );
  }
});
