import { describe, expect, test } from '@jest/globals';
import { FileConfiguration } from '../../../../src/adapters/local/config/file-configuration.js';
import { DEFAULT_LIMITS } from '../../../../src/domain/base/limits.js';
import { endOf } from '../../../support/limit-tests.js';
import { useTemporaryHome } from '../../../support/temporary-home.js';

describe('a limit in config.json', () => {
  const place = useTemporaryHome();
  const names = Object.keys(DEFAULT_LIMITS);

  /** The limits that take this value. The others must be refused by name. */
  async function taking(value: unknown) {
    const taken = [];

    for (const name of names) {
      place.write('config.json', { limits: { [name]: value } });
      const end = await endOf(new FileConfiguration().load(place.environment()));

      if (end === 'done') taken.push(name);
      else expect(end).toMatch(new RegExp(`line \\d+: "limits.${name}" must`));
    }

    return taken;
  }

  test.each([-1, '30 s', null])('is never %j', async (value) => {
    expect(await taking(value)).toEqual([]);
  });

  test('is 0 only where that means no retry or no wait', async () => {
    expect(await taking(0)).toEqual(
      names.filter((name) => /(Retries|WaitSeconds|DelaySeconds)$/.test(name)),
    );
  });

  test('is a fraction only if it is a time', async () => {
    expect(await taking(100_000.5)).toEqual(names.filter((name) => name.endsWith('Seconds')));
  });
});
