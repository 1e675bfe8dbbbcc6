// Only macOS can run the profile. These tests read it, and run the script around it.
import { execFileSync } from 'node:child_process';
import {
  chmodSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  realpathSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { afterAll, describe, expect, test } from '@jest/globals';
import { Seatbelt } from '../../../../src/adapters/local/sandbox/seatbelt.js';
import { View } from '../../../../src/adapters/local/sandbox/view.js';

const top = realpathSync(mkdtempSync(join(tmpdir(), 'berth-')));

afterAll(() => rmSync(top, { recursive: true }));

function file(name: string, text = '') {
  mkdirSync(dirname(join(top, name)), { recursive: true });
  writeFileSync(join(top, name), text);

  return join(top, name);
}

const folder = (name: string) => dirname(file(`${name}/a`));

(process.platform === 'win32' ? describe.skip : describe)('the script for macOS', () => {
  function run() {
    const view = new View([
      { path: '/tmp', reach: 'write', isFolder: true, source: folder('own') },
      { path: folder('code'), reach: 'none', isFolder: true },
      { path: folder('code/app'), reach: 'write', isFolder: true },
      { path: folder('code/app/.git'), reach: 'read', isFolder: true },
      { path: file('code/app/[id]/.env'), reach: 'none', isFolder: false },
      {
        path: file('code/app/.npmrc', 'a=1\n_auth=b\n'),
        reach: 'read',
        isFolder: false,
        source: file('1', 'a=1\n'),
      },
      {
        path: file('code/app/.git/config', 'a=1\n'),
        reach: 'read',
        isFolder: false,
        source: file('2', 'a=1\n'),
      },
    ]);

    const variables = { ODD: "it's $a", http_proxy: 'http://127.0.0.1:4711' };
    const script = new Seatbelt({ environment: {}, roots: [], folder: top }).script({
      folder: top,
      view,
      variables,
      cwd: top,
    });
    const recorder = file(
      'recorder',
      `#!/bin/sh\nprintf %s "$2" > ${top}/profile; shift 2; exec "$@"\n`,
    );

    chmodSync(recorder, 0o755);

    const launcher = file('launch', script.replace('/usr/bin/sandbox-exec', recorder));
    const output = execFileSync('/bin/sh', [launcher, '/usr/bin/env'], {
      env: { API_TOKEN: 'dummy' },
      encoding: 'utf8',
    });
    const profile = readFileSync(join(top, 'profile'), 'utf8').replaceAll(top, '');
    const under = (rule: string) =>
      profile
        .split(`(${rule}\n`)
        .slice(1)
        .map((rest) => rest.split('\n')[0]!.trim());

    return { output, profile, under };
  }

  test('gives the command only its own variables', () => {
    expect(run().output).toBe(`ODD=it's $a\nhttp_proxy=http://127.0.0.1:4711\nTMPDIR=${top}/own\n`);
  });

  test('denies what the view hides, and no folder that holds a root', () => {
    expect(run().under('deny file-read*')).toEqual([
      '(subpath "/code/a")',
      '(regex "^/code/app/[^/]id[^/]/\\\\.env$")',
      '(regex "^/code/app/[^/]id[^/]/\\\\.env/.*$")',
      '(subpath "/code/app/.npmrc")',
    ]);
  });

  test('lets it write only in the roots and its own folder, and reach only the proxy', () => {
    const { under, profile } = run();

    expect(under('allow file-write*').filter((rule) => !rule.includes('/dev/'))).toEqual([
      '(subpath "/own")',
      '(subpath "/code/app")',
    ]);
    expect(under('deny file-write*')).toEqual(
      expect.arrayContaining(['(subpath "/code/app/.git")', '(subpath "/code/app/.npmrc")']),
    );
    expect(profile.match(/network-outbound \(remote ip .*/g)).toEqual([
      'network-outbound (remote ip "localhost:4711"))',
    ]);
  });
});
