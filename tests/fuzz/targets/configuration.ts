import { readFileSync } from 'node:fs';
import { assemble } from '../../../src/adapters/local/config/assemble.js';
import { parseProjectFile, parseUserFile } from '../../../src/adapters/local/config/parse-files.js';
import { proxyFor } from '../../../src/domain/setup/proxy.js';
import { changed, changes } from '../mutations.js';
import { target, textTargets, unlessRefused } from '../target.js';

const SAMPLE = readFileSync('tests/samples/config.json', 'utf8');

async function load(text: string) {
  const project = await unlessRefused(() => parseProjectFile('project.json', text, 0));
  const user = parseUserFile('config.json', text);

  assemble({
    environment: { HOME: '/u' },
    storedKeys: new Map(),
    user,
    project: project && [project],
  });
}

export const CONFIGURATION_TARGETS = [
  target('configuration values', 1, changes, (wanted) =>
    unlessRefused(() => load(JSON.stringify(changed(JSON.parse(SAMPLE), wanted)))),
  ),

  ...textTargets({
    name: 'configuration text',
    samples: [SAMPLE, '/* mine */ { "model": "ollama/a\\u00e9", // b\n "limits": {"a":1,}, }'],
    read: load,
  }),

  ...textTargets({
    name: 'proxy variables',
    longest: 128 * 1024,
    samples: ['http://me:p%40ss@proxy.test:3128', '*.example.com:443, 10.0.0.0/8 [::1]'],

    read(text) {
      const url = new URL('https://10.1.2.3/v1');

      proxyFor(url, { HTTPS_PROXY: 'proxy.test', NO_PROXY: text });
      proxyFor(url, { HTTPS_PROXY: text });
    },
  }),
];
