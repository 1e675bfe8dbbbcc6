import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { resolve } from 'node:path';
import fc from 'fast-check';
import { assemble } from '../../../src/adapters/local/config/assemble.js';
import { baseUrlFor, httpUrl } from '../../../src/adapters/local/config/base-url.js';
import { readHooks } from '../../../src/adapters/local/config/hook-entries.js';
import { ollamaUrl } from '../../../src/adapters/local/config/ollama-host.js';
import { parseClaudeSettings } from '../../../src/adapters/local/config/parse-claude-settings.js';
import { parseProjectFile, parseUserFile } from '../../../src/adapters/local/config/parse-files.js';
import { providerHeaders } from '../../../src/adapters/local/config/provider-headers.js';
import { readServers } from '../../../src/adapters/local/config/server-entries.js';
import { storeSecrets } from '../../../src/adapters/local/config/store-setting.js';
import { parseAddress } from '../../../src/adapters/postgres/address.js';
import { budgetIn } from '../../../src/domain/base/text/budget.js';
import { presetOf } from '../../../src/domain/setup/presets.js';
import { proxyFor } from '../../../src/domain/setup/proxy.js';
import { fillIn } from '../../../src/domain/tools/mcp/variables.js';
import { changed, changes } from '../mutations.js';
import { assertNoSlip, target, textTargets, unlessRefused } from '../target.js';

const SETTINGS = {
  ...JSON.parse(readFileSync('tests/samples/config.json', 'utf8')),
  store: 'postgres://ann:p%40ss@db.test/berth',
  hooks: [{ on: 'before_tool', match: 'run_command(git push)', run: 'guard' }],
};

Object.assign(SETTINGS.providers.local, { apiKeyCommand: 'pass a', headers: { 'X-Key': '${A}' } });
Object.assign(SETTINGS.mcpServers.web, { oauth: { scope: 'a', callbackPort: '1' }, tools: 'a,b' });

const SAMPLE = JSON.stringify(SETTINGS, null, 1);
const VARIABLES = { A: 'made-up' };

/** The longest argument or variable that Linux passes to a program. */
const LONGEST_VARIABLE = 128 * 1024;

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

const serverEntries = textTargets({
  name: 'server entries and their variables',
  samples: ['npx -y "a b" ${A} \'${env:B:-${A}}\'', 'for b in ~/c; do D=$${A} {env:A} ${D}; done'],

  async read(text) {
    const entries = {
      line: { command: text },
      script: { command: 'sh', args: ['-c', text], env: { A: text } },
      remote: { url: `http://a.test/${text}`, headers: { A: text } },
    };
    const scope = { folder: '/w', userHome: '/u', own: {}, ofCommands: async () => VARIABLES };

    for (const server of readServers(entries, 'project', String).servers) {
      await fillIn(server, scope);
    }
  },
});

const hookEntries = textTargets({
  name: 'hook entries',
  samples: ['.{ts,tsx}', '.d.ts, .py', '*.py, *.ts', '.*\\.py$', 'mcp__a_b__.*', 'Bash(git push)'],
  read: (match) =>
    readHooks(
      ['before_tool', 'after_edit'].map((on) => ({ on, match, run: 'a' })),
      String,
    ),
});

const claudeSettings = textTargets({
  name: "Claude Code's settings",
  samples: [
    '{"permissions":{"deny":["Read(./.env)","Bash(rm -rf:*)","Edit(//etc/**)"],"allow":["a"]}}',
    '{“permissions”: {"ask": ["WebFetch(domain:a.test)", "mcp__a", "Read(~/a/*)"]}, "env": {},}',
  ],
  read: (text) => assertNoSlip(parseClaudeSettings('/w/a', text, { userHome: '/u' }).warnings),
});

const headers = textTargets({
  name: 'provider headers',
  samples: ['Bearer ${A} ${env:B:-c} {env:A}', 'X-Key: a\r\nanthropic-beta: b, c'],

  read(text) {
    const environment = { ...VARIABLES, ANTHROPIC_CUSTOM_HEADERS: text };
    const entry = { headers: { 'X-A': text } };
    const found = providerHeaders('a', entry, presetOf('anthropic'), environment);

    assert.ok(found.headerProblem ?? !/[\0\r\n]/.test(Object.entries(found.headers ?? {}).join()));
  },
});

const addresses = textTargets({
  name: 'addresses',
  longest: LONGEST_VARIABLE,
  samples: ['"[::1]:11434/api/"', 'http://a:1234/v1/messages?b', 'postgres://a:b%40@c?password=d'],

  read(text) {
    const url = httpUrl(text);

    assert.ok(URL.canParse(ollamaUrl(text) ?? 'http://a'));
    if (url) baseUrlFor('ollama', url, presetOf('ollama'));
    storeSecrets({}, text);
  },
});

const budgets = textTargets({
  name: 'budgets',
  longest: LONGEST_VARIABLE,
  samples: ['200,000 tokens', '1.5m', '$0.50', '12 usd'],

  read(text) {
    const { tokens = 0, usd = 0 } = budgetIn(text) ?? {};

    assert.ok(tokens >= 0 && usd >= 0 && Math.round(tokens) === tokens);
  },
});

// The targets are bundled as ESM, in which pg cannot load.
const pg: typeof import('pg') = createRequire(resolve('package.json'))('pg');

/** What the driver makes of an address. It connects to nothing. */
const driverFor = (connectionString: string) => new pg.Client({ connectionString });

const passwords = fc.string({
  unit: fc.constantFrom(...'/?#@:=&% \\[é1a', '%2F', '%ff', '/?a='),
  minLength: 1,
});

const withPassword = (password: string) => parseAddress(`postgres://ann:${password}@db.test/berth`);

export const CONFIGURATION_TARGETS = [
  ...[serverEntries, hookEntries, claudeSettings, headers, addresses, budgets].flat(),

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
    longest: LONGEST_VARIABLE,
    samples: ['http://me:p%40ss@proxy.test:3128', '*.example.com:443, 10.0.0.0/8 [::1]'],

    read(text) {
      const url = new URL('https://10.1.2.3/v1');

      proxyFor(url, { HTTPS_PROXY: 'proxy.test', NO_PROXY: text });
      proxyFor(url, { HTTPS_PROXY: text });
    },
  }),

  ...textTargets({
    name: 'database address',
    longest: LONGEST_VARIABLE,
    samples: [
      'postgres://ann:p%40ss@db.test:5432/berth?sslmode=require&lease_seconds=5&pool_size=2',
      'postgresql://ann@/berth?host=/run/postgresql&options=-c%20search_path%3Dteam',
      'postgres://[::1]/berth?user=ann@example.test&password=a%20b',
    ],
    read: (text) => driverFor(parseAddress(text).text),
  }),

  target('database address password', 1, passwords, async (password) => {
    assert.equal(driverFor(withPassword(encodeURIComponent(password)).text).password, password);

    // Unescaped, it may be refused, but no part of it is shown or taken for the host.
    const address = await unlessRefused(() => withPassword(password));
    if (!address) return;

    assert.equal(address.identity, 'PostgreSQL at db.test:5432/berth as ann');
    assert.equal(driverFor(address.text).host, 'db.test');
  }),
];
