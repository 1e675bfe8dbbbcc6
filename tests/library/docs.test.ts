import { readdirSync, readFileSync } from 'node:fs';
import { expect, test } from '@jest/globals';

const read = (path: string) => readFileSync(path, 'utf8').replaceAll('\r\n', '\n');

test.each(readdirSync('docs/examples'))('the manual shows %s as it is', (name) => {
  expect(read('docs/embedding.md')).toContain(`\`\`\`ts\n${read(`docs/examples/${name}`)}\`\`\``);
});
