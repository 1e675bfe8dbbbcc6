import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from '@jest/globals';
import { marked, type Token, type Tokens } from 'marked';
import { FileConfiguration } from '../../src/adapters/local/config/file-configuration.js';
import { useTemporaryHome } from '../support/temporary-home.js';

const read = (path: string) => readFileSync(path, 'utf8').replaceAll('\r\n', '\n');
const place = useTemporaryHome();

const PAGES = new Map(
  ['.', 'docs']
    .flatMap((folder) => readdirSync(folder).map((name) => join(folder, name)))
    .filter((path) => path.endsWith('.md'))
    .map((path) => {
      const tokens: Token[] = [];

      void marked.walkTokens(marked.lexer(read(path)), (token) => void tokens.push(token));

      return [path, tokens];
    }),
);

const tokensOf = <T extends Token>(page: string, ...types: T['type'][]) =>
  (PAGES.get(page) ?? []).filter((token): token is T => types.includes(token.type));

/** As GitHub makes them. */
const anchorsOf = (page: string) =>
  tokensOf<Tokens.Heading>(page, 'heading').map(({ text }) =>
    text
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );

test.each(readdirSync('docs/examples'))('the manual shows %s as it is', (name) => {
  expect(read('docs/embedding.md')).toContain(`\`\`\`ts\n${read(`docs/examples/${name}`)}\`\`\``);
});

test('every link within the repository leads to a file, and to its heading', () => {
  const broken = [...PAGES.keys()].flatMap((page) =>
    tokensOf<Tokens.Link | Tokens.Image>(page, 'link', 'image')
      .filter(({ href }) => {
        const [path, anchor] = href.split('#');
        const target = path ? join(dirname(page), path) : page;
        if (URL.canParse(href)) return false;

        return anchor ? !anchorsOf(target).includes(anchor) : !existsSync(target);
      })
      .map(({ href }) => `${page}: ${href}`),
  );

  expect(broken).toEqual([]);
});

const CONFIGURATION =
  /^(?:\/\/.*\n)?{\s*"(?:model|providers|permissions|mcpServers|hooks|commandEnv|limits|store)"/;

const CONFIGURATIONS = [...PAGES.keys()].flatMap((page) =>
  tokensOf<Tokens.Code>(page, 'code')
    .filter(({ text }) => CONFIGURATION.test(text))
    .map(({ text }) => [page, text]),
);

test.each(CONFIGURATIONS)('a configuration in %s loads without a warning', async (_page, text) => {
  place.write('config.json', text);

  const environment = { ...place.environment(), GATEWAY_KEY: 'dummy' };

  expect((await new FileConfiguration().load(environment)).warnings).toEqual([]);
});
