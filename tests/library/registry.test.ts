import { readFileSync } from 'node:fs';
import { expect, test } from '@jest/globals';

const read = (path: string) => readFileSync(path, 'utf8');

test("the ACP registry's entry names this version of the package, and its licence", () => {
  const { name, version, license } = JSON.parse(read('package.json'));

  expect(JSON.parse(read('docs/registry/berth/agent.json'))).toMatchObject({
    version,
    license,
    license_url: expect.stringContaining(`/${name}@${version}/LICENSE`),
    distribution: { npx: { package: `${name}@${version}` } },
  });
});

test("its icon is 16 pixels a side, and has only the theme's colour", () => {
  const icon = read('docs/registry/berth/icon.svg');
  const colours = [...icon.matchAll(/(?:fill|stroke)="(.*?)"/g)].map(([, colour]) => colour);

  expect(icon).toContain('width="16" height="16" viewBox="0 0 16 16"');
  expect(new Set(colours)).toEqual(new Set(['currentColor']));
});
