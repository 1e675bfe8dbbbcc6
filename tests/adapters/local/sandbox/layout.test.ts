// What a command would see, and what is swept after it, without starting any.
import * as fs from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, relative } from 'node:path';
import { afterEach, beforeEach, describe, expect, test } from '@jest/globals';
import type { Enclosure } from '../../../../src/adapters/local/sandbox/enclosure.js';
import { Layout } from '../../../../src/adapters/local/sandbox/layout.js';
import { Survey } from '../../../../src/adapters/local/sandbox/survey.js';
import { Sweeper } from '../../../../src/adapters/local/sandbox/sweeper.js';
import { FakeClock } from '../../../../src/adapters/memory/fake-clock.js';
import { setUpGate } from '../../../support/permission-gate.js';

const onLinux = process.platform === 'linux' ? describe : describe.skip;
let home: string;

const at = (name: string) => join(home, 'project', name);

function write(...names: string[]) {
  for (const name of names) {
    fs.mkdirSync(dirname(at(name)), { recursive: true });
    fs.writeFileSync(at(name), 'text');
  }
}

const numbered = (count: number, name: (index: number) => string) =>
  Array.from({ length: count }, (_, index) => name(index));

beforeEach(() => {
  home = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), 'berth-')));
  fs.mkdirSync(at('.'));
});

afterEach(() => fs.rmSync(home, { recursive: true, force: true }));

async function layOut(rules: { allow?: string[]; deny?: string[] } = {}) {
  const cwd = at('.');
  const { gate, workspace } = setUpGate({ ...rules, workspace: { cwd, roots: [cwd] } });
  const policy = await gate.sandboxPolicy(workspace, () => false);

  // At this time no folder counts as settled, so each look reads it again.
  return Layout.of(new Survey(policy, new FakeClock(0)), {
    userHome: home,
    berthHome: at('../berth'),
    temporary: at('../berth/tmp'),
    caches: at('../berth/caches'),
    toolchains: [at('../tools')],
  });
}

onLinux('a layout', () => {
  test('shows small folders nearby without their secrets, and hides large ones', async () => {
    const shown = ['../small/a', '../tools/bin/a', 'node_modules/a/test.key'];
    const hidden = ['../small/.env', '../tools/.netrc', '../large/0/a', '../keys/a', '../berth/a'];

    write(...shown, ...hidden);
    write(...numbered(160, (index) => `../large/${index}/a`));
    write(...numbered(9, (index) => `../keys/${index}.key`));

    const { view } = await layOut();

    expect([...shown, ...hidden].filter((name) => view.shows(at(name)))).toEqual(shown);
    expect((await layOut({ allow: ['read_file(../keys/**)'] })).view.shows(at('../keys/a'))).toBe(
      true,
    );
  });

  test.each([
    ['1000 files', numbered(1001, (index) => `many/${index}.key`)],
    ['1500 folders', numbered(76, (index) => `many/${index}/${'a/'.repeat(19)}a.key`)],
  ])(
    'is refused with more than %s to cover, unless a rule denies their folder',
    async (limit, names) => {
      write(...names);

      await expect(layOut()).rejects.toThrow(`More than ${limit}`);
      expect((await layOut({ deny: ['read_file(many/**)'] })).view.shows(at('many'))).toBe(false);
    },
  );
});

onLinux('while a command runs', () => {
  async function begin() {
    // Before the files that a test makes, whose times are the real ones.
    const clock = new FakeClock(0);
    const sweeper = new Sweeper(at('../berth/set-aside'), clock);
    const inside = { bytes: 0, commands: 1 };
    const taken: string[] = [];

    const enclosure = {
      hasProcesses: false,
      bytesWritten: (commands) => (commands > inside.commands ? NaN : inside.bytes),
    } as Enclosure;

    await sweeper.begin(layOut, {
      enclosure,
      onSetAside: (files) => taken.push(...files.map(({ path }) => relative(at('.'), path))),
    });

    return { clock, sweeper, inside, taken };
  }

  test('a new protected file stays if the commands cannot have written it', async () => {
    const { clock, inside, taken } = await begin();

    write('.envrc');
    await clock.advance(1000);

    write('a/.envrc');
    inside.bytes += 4;
    await clock.advance(1000);

    // It has ended, and the terminal has yet to say so.
    write('b/.envrc');
    inside.commands = 0;
    await clock.advance(1000);

    expect(taken).toEqual(['a/.envrc', 'b/.envrc']);
  });

  test('settings and repositories stay in a folder that the user renames, or takes away and back', async () => {
    write('old/.vscode/tasks.json', 'old/.git/hooks/pre-commit', 'away/.envrc');

    const { clock, sweeper, taken } = await begin();

    fs.renameSync(at('old'), at('new'));
    fs.renameSync(at('away'), at('../away'));
    await clock.advance(1000);
    fs.renameSync(at('../away'), at('away'));
    await sweeper.ended();

    expect(taken).toEqual([]);
  });

  test('a symlink may not take another protected name', async () => {
    fs.symlinkSync('settings', at('lefthook.yml'));

    const { sweeper, taken } = await begin();

    fs.renameSync(at('lefthook.yml'), at('.envrc'));
    await sweeper.ended();

    expect(taken).toEqual(['.envrc']);
  });

  test('the roots are watched, and no longer once nothing is left inside', async () => {
    const { clock, sweeper, taken } = await begin();

    expect(clock.pendingTimers).toBe(1);
    await sweeper.ended();
    write('.envrc');
    await sweeper.close();

    expect([clock.pendingTimers, taken]).toEqual([0, []]);
  });
});
