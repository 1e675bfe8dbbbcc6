// The command is a bundle, so the package must carry the licences of the code inside it.
import { readdirSync, readFileSync } from 'node:fs';
import { build } from 'esbuild';

const PACKAGE_FOLDER = /^.*node_modules\/(?:@[^/]+\/)?[^/]+/;
const LICENCE_FILE = /^(?:licen[cs]e|copying|notice)/i;

/** Its package has no licence file, and only its data is used. */
const CATALOGUE = `The catalogue of models is made from @earendil-works/pi-ai (MIT).

${readFileSync('LICENSE', 'utf8')
  .replace(/^Copyright.*/m, 'Copyright (c) 2025 Mario Zechner')
  .trim()}`;

async function bundledFolders() {
  const { metafile } = await build({
    entryPoints: ['src/cli/main.ts'],
    bundle: true,
    format: 'esm',
    platform: 'node',
    mainFields: ['module', 'main'],
    external: ['@vscode/ripgrep', 'require-addon'],
    metafile: true,
    write: false,
    logLevel: 'error',
  });

  return new Set(Object.keys(metafile.inputs).flatMap((path) => PACKAGE_FOLDER.exec(path) ?? []));
}

function noticeOf(folder) {
  const { name, version, license } = JSON.parse(readFileSync(`${folder}/package.json`, 'utf8'));

  const texts = readdirSync(folder)
    .filter((file) => LICENCE_FILE.test(file))
    .map((file) => readFileSync(`${folder}/${file}`, 'utf8').trim());

  if (!license && texts.length === 0) throw new Error(`${name} is bundled, but has no licence.`);

  return [`${name} ${version} (${license ?? 'see below'})`, ...texts].join('\n\n');
}

export async function bundledLicences() {
  const notices = [...new Set([...(await bundledFolders())].map(noticeOf))].sort();

  return `${['The berth command contains these packages.', ...notices, CATALOGUE].join(`\n\n${'-'.repeat(80)}\n\n`)}\n`;
}
