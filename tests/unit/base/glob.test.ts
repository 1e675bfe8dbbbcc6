import { expect, test } from '@jest/globals';
import picomatch from 'picomatch';
import { compileGlob } from '../../../src/domain/base/glob.js';

const GLOBS = String.raw`* ** *.ts **.ts **/*.ts **/** a/** a/*/** a/**/b.ts **/a/**/* ./a/* a/**.ts
  a**/b.ts ?.ts a?b.ts *.{ts,md} {a,c}/** a/{b,c/{b,d}}.ts {a}/* {a..c}.ts [a-c].ts
  [^a].ts [[:upper:]]* [id]/* \[id\]/* \(x\)/* *.(ts|md) *.@(ts|md) +(a|b).ts *(a)b.ts ?(a)b.ts
  a/!(c)/* .* **/.env/** /a/**/*.ts **/{a,c}/*.ts *b*.t* a+b.ts`.split(/\s+/);
const PATHS = `a c a.ts b.ts ab.ts aab.ts a+b.ts B.TS d.md .env a/.env a/.env/x a/b.ts a/c/b.ts
  a/d/b.ts a/c/d.ts aa/b.ts c/a/d/b.ts {a}/b [id]/b i/b (x)/b /a/c/b.ts`.split(/\s+/);

test.each(GLOBS)('%s fits the paths that it does in picomatch', (glob) => {
  expect(PATHS.filter(compileGlob(glob, false))).toEqual(
    PATHS.filter((path) => picomatch.isMatch(path, glob, { dot: true })),
  );
});

test.each([
  ['{**/b.ts,c}', 'b.ts', 'ab.ts'],
  ['!(a).ts', 'ab.ts', 'a.ts'],
  ['[!a].ts', 'b.ts', 'a.ts'],
  ['{a,b', '{a,b', 'a'],
])('%s fits %s and not %s, as in Bash', (glob, fitting, other) => {
  expect([fitting, other].map(compileGlob(glob, false))).toEqual([true, false]);
});

test('ignores case if told to', () => {
  expect(PATHS.filter(compileGlob('[[:upper:]].Ts', true))).toEqual(['a.ts', 'b.ts', 'B.TS']);
});

test.each([
  ['stars', `${'*a'.repeat(40)}*b`, 'a'.repeat(250)],
  ['folders', `${'**/a/'.repeat(40)}b`, 'a/'.repeat(120)],
  ['choices', `${'{a,aa}'.repeat(60)}b`, 'a'.repeat(90)],
  ['repeats', '+(a|aa|*)+(a|aa)b', 'a'.repeat(250)],
])('a glob of many %s does not backtrack', (_, glob, start) => {
  expect([`${start}b`, `${start}bc`].map(compileGlob(glob, false))).toEqual([true, false]);
});

test('refuses groups that are nested too deeply', () => {
  expect(() => compileGlob(`${'{,'.repeat(999)}${'}'.repeat(999)}`, false)).toThrow('too deeply');
});

test('refuses a repeat within a repeat', () => {
  expect(() => compileGlob('+(a|*(b))', false)).toThrow('cannot hold one another');
});
