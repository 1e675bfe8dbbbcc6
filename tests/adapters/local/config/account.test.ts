import { existsSync, lstatSync, readFileSync, statSync, symlinkSync } from 'node:fs';
import { describe, expect, test } from '@jest/globals';
import { FileAccount } from '../../../../src/adapters/local/config/file-account.js';
import { FileConfiguration } from '../../../../src/adapters/local/config/file-configuration.js';
import { FileSetup } from '../../../../src/adapters/local/config/file-setup.js';
import { useTemporaryHome } from '../../../support/temporary-home.js';

const place = useTemporaryHome();
const account = (more = {}) => FileAccount.open(new FileConfiguration(), place.environment(more));
const setup = (more = {}) => new FileSetup(place.environment(more));
const signIn = { providerId: 'anthropic', apiKey: 'not-a-real-key', model: 'big' };
const OFFLINE = 'builtin/offline';

const modelOf = async ({ environment }: FileAccount) =>
  (await new FileConfiguration().load(environment)).model;

describe('the account', () => {
  test('gives the steps, and works in the same process once they are taken', async () => {
    const client = await account();
    await expect(client.refresh()).rejects.toMatchObject({ code: 'auth_required' });
    await expect(client.refresh()).rejects.toThrow(
      /berth login[^]*API_KEY[^]*config.json[^]*offline/,
    );

    await setup().save(signIn);
    await client.refresh();
    expect(await client.status()).toEqual({ state: 'authenticated', providers: ['anthropic'] });

    await client.logout();
    expect(await client.status()).toEqual({ state: 'unauthenticated', providers: [] });
    await expect(client.refresh()).rejects.toThrow(/ANTHROPIC_API_KEY/);
  });

  test('keeps the offline model for later processes, until a real one is set up', async () => {
    const client = await account();
    await client.useOffline();
    const later = await account();

    expect([await modelOf(client), await modelOf(later)]).toEqual([OFFLINE, OFFLINE]);

    await setup().save(signIn);
    expect(await modelOf(later)).toBe('anthropic/big');

    await setup().removeKeys('anthropic');
    expect((await (await account()).status()).state).toBe('unauthenticated');
  });

  test('the offline model stands in for one that lacks its key, until a key has been seen', async () => {
    place.write('config.json', '{"model": "anthropic/big"}');
    await (await account()).useOffline();

    expect(await modelOf(await account())).toBe(OFFLINE);
    expect(await modelOf(await account({ ANTHROPIC_API_KEY: 'key' }))).toBe('anthropic/big');
    expect(await modelOf(await account())).toBe('anthropic/big');
  });

  test.each([
    '{"model": "anthropic/big"}',
    '{"providers": {"work": {"baseUrl": "https://llm.example/v1", "apiKeyEnv": "UNSET"}}}',
  ])('the offline model does not hide that the later set-up %s lacks its key', async (config) => {
    const client = await account();
    await client.useOffline();
    place.write('config.json', config);

    expect((await client.status()).state).toBe('unauthenticated');
    expect((await (await account()).status()).state).toBe('unauthenticated');
  });

  test('commands do not inherit the choice', async () => {
    const client = await account();
    await client.useOffline();

    const { childEnvironment } = await new FileConfiguration().load(client.environment);
    expect(childEnvironment.BERTH_FALLBACK).toBeUndefined();
  });

  test('beside a real model, goes offline for its own client only', async () => {
    await setup().save(signIn);
    const client = await account();
    await client.useOffline();

    expect([await modelOf(client), await modelOf(await account())]).toEqual([
      OFFLINE,
      'anthropic/big',
    ]);

    await client.refresh();
    expect(await modelOf(client)).toBe('anthropic/big');
  });

  test('a client with a fallback of its own neither stores nor reads the choice', async () => {
    const own = await account({ BERTH_FALLBACK: 'none' });
    await own.useOffline();
    expect([await modelOf(own), await modelOf(await account())]).toEqual([OFFLINE, undefined]);

    await (await account()).useOffline();
    expect(await modelOf(await account({ BERTH_FALLBACK: 'none' }))).toBeUndefined();
  });

  test.each([
    ['in the editor', (client: FileAccount) => client.logout()],
    ['in a terminal', () => setup().removeKeys()],
  ])('signing out %s takes the choice back', async (_, signOut) => {
    const client = await account();
    await client.useOffline();
    await signOut(client);

    expect(await modelOf(await account())).toBeUndefined();
  });

  test('reports damaged credentials without quoting them, and signing out mends them', async () => {
    place.write('credentials.json', '{"openai": sk-secret');

    expect((await (await account()).status()).state).toBe('unknown');
    expect(await (await account()).refresh().catch(String)).not.toContain('sk-secret');

    await (await account()).logout();
    expect((await (await account()).status()).state).toBe('unauthenticated');
  });
});

describe('saving a sign-in', () => {
  test('keeps the key private, and out of the configuration', async () => {
    await setup().save(signIn);

    expect(statSync(place.path('credentials.json')).mode & 0o777).toBe(0o600);
    expect(JSON.parse(readFileSync(place.path('config.json'), 'utf8'))).toEqual({
      model: 'anthropic/big',
    });
  });

  test.each(['// mine', '{\r\n  // mine\r\n  "model": "gone/x",\r\n}\r\n'])(
    'keeps the comments and the link of %j',
    async (text) => {
      place.write('dotfile', text);
      symlinkSync('dotfile', place.path('config.json'));
      await setup().save({ providerId: 'own', baseUrl: 'localhost:1/v1', model: 'a.b/c' });

      const { model, providers } = await new FileConfiguration().load(place.environment());
      expect([model, providers[0].baseUrl]).toEqual(['own/a.b/c', 'http://localhost:1/v1']);
      expect(readFileSync(place.path('dotfile'), 'utf8')).toContain('// mine');
      expect(lstatSync(place.path('config.json')).isSymbolicLink()).toBe(true);
    },
  );

  test('refuses a file whose characters it would destroy', async () => {
    const bytes = Buffer.from('// gr\xfcn\n{}', 'latin1');
    place.write('config.json', bytes);

    await expect(setup().preview(signIn)).rejects.toThrow(/Save it as UTF-8/);
    expect(readFileSync(place.path('config.json'))).toEqual(bytes);
  });

  test('previews the new key despite a variable, and then names that variable', async () => {
    const shadowed = setup({ ANTHROPIC_API_KEY: 'older' });

    expect((await shadowed.preview(signIn)).providers[0].apiKey).toBe(signIn.apiKey);
    expect(existsSync(place.home)).toBe(false);
    expect(await shadowed.save(signIn)).toEqual(['ANTHROPIC_API_KEY']);
  });

  test('stores nothing for an unknown provider without an address', async () => {
    await expect(setup().save({ ...signIn, providerId: 'own' })).rejects.toThrow(/--base-url/);
    expect(existsSync(place.home)).toBe(false);
  });

  test("one provider's key can be removed alone", async () => {
    await setup().save(signIn);
    await setup().save({ ...signIn, providerId: 'google' });

    expect(await setup().removeKeys('google')).toEqual(['google']);
    expect(await setup().removeKeys()).toEqual(['anthropic']);
  });
});
