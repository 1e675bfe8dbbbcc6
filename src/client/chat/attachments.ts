import { readFile, stat } from 'node:fs/promises';
import { homedir } from 'node:os';
import { extname, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import type { ContentBlock, PromptCapabilities } from '@agentclientprotocol/sdk/unstable';
import { MIB } from '../../domain/base/limits.js';
import { parseFileUri } from '../../domain/workspace/file-uri.js';
import { resolvePath } from '../../domain/workspace/paths.js';

/** Only ASCII's blanks end a name: macOS puts a narrow space into those of its screenshots. */
const MENTION = /(?<!\S)@(?:"([^"\n]{1,1000})"?([:#][\dL:-]+)?|((?:\\ |[^ \t\r\n]){1,1000}))/g;
const CLOSING_PUNCTUATION = /[.,;:!?)]+$/;
/** Not a person's handle or a decorator, nor a name in this machine's home. */
const LIKE_A_PATH = /^(?!~).*[./:#]/;
const MOST_MENTIONS = 100;

/** After a name: `:10`, `:10-20`, `#L10-20` or `#L10-L20`. */
export const LINE_RANGE = /(?::|#L)(\d{1,9})(?:-L?(\d{1,9}))?$/;

/** An absolute path to an image. One match may hold the start of the next, so none takes text. */
const DROPPED =
  /(?<![^ \t\n])(?=(['"]?(?:file:\/\/|~?\/|[a-z]:[\\/])[^\n]{1,1000}?\.(?:png|jpe?g|gif|webp)['"]?)[.,;:!?)]*(?![^ \t\r\n]))/gi;
/** With more than this, the text is a listing or a log. */
const MOST_DROPPED = 10;
const LARGEST_IMAGE_BYTES = 10 * MIB;

const IMAGE_TYPES: Readonly<Record<string, string>> = {
  '.png': 'image/png',
  '.jpg': 'image/jpeg',
  '.jpeg': 'image/jpeg',
  '.gif': 'image/gif',
  '.webp': 'image/webp',
};

/** One thing that some words may mean. */
interface Reading {
  readonly path: string;
  readonly name: string;
  /** The fragment of its URI. */
  readonly lines?: string;
}

/**
 * The text as it was typed, then what it mentions with `@`, and the images dropped into it. With
 * `isRemote` the agent has files that are not here, so whatever looks like a path is linked.
 */
export async function promptWithAttachments(
  text: string,
  cwd: string,
  { image = false }: PromptCapabilities = {},
  isRemote = false,
): Promise<ContentBlock[]> {
  const prompt: ContentBlock[] = [{ type: 'text', text }];
  if (text.startsWith('!')) return prompt;

  const mentioned = await existing(
    text.matchAll(MENTION),
    (match) => mentionReadings(match, cwd),
    isRemote,
  );
  const dropped = await existing(text.matchAll(DROPPED), ([, path = '']) =>
    dropReadings(path, cwd),
  );
  const all = [...mentioned, ...(dropped.length > MOST_DROPPED ? [] : dropped)];

  for (const each of new Map(all.map((found) => [uriOf(found), found])).values()) {
    prompt.push(await blockFor(each, image));
  }

  return prompt;
}

export function pathMeant(name: string, cwd: string): string {
  return name.startsWith('~/') ? resolve(homedir(), name.slice(2)) : resolvePath(cwd, name);
}

function mentionReadings(
  [, quoted, range = '', bare = '']: RegExpExecArray,
  cwd: string,
): Reading[] {
  const whole = quoted === undefined ? bare.replaceAll('\\ ', ' ') : quoted + range;
  const names = [whole, whole.replace(CLOSING_PUNCTUATION, '')].filter((name) => name !== '');

  return names.flatMap((name) => {
    const reading = { name, path: pathMeant(name, cwd) };
    const [, from, to = from] = LINE_RANGE.exec(name) ?? [];
    if (from === undefined) return [reading];

    const path = pathMeant(name.replace(LINE_RANGE, ''), cwd);

    return [reading, { name, path, lines: `#L${from}:${to}` }];
  });
}

/** Terminals put a dropped path in quotes, escape it, make a URI of it, or leave it as it is. */
export function dropReadings(words: string, cwd: string): Reading[] {
  const bare = words.replace(/^['"]|['"]$/g, '');

  const spellings = [
    parseFileUri(bare, cwd)?.path ?? bare,
    bare.replace(/\\(.)/g, '$1'),
    bare.replace(/'\\''|'"'"'|''/g, "'"),
    // Windows drops its own paths into WSL too.
    bare
      .replace(/^([a-z]):/i, (_, drive: string) => `/mnt/${drive.toLowerCase()}`)
      .replaceAll('\\', '/'),
  ];

  // Some terminals make a plain space of macOS's narrow one.
  const narrowed = spellings.map((name) => name.replace(/ (?=[AP]M\b)/, '\u202f'));

  return [...new Set([...spellings, ...narrowed])].map((name) => ({
    name,
    path: pathMeant(name, cwd),
  }));
}

/** For each match, the first of its readings that is a file or a folder, or as a guess the last. */
async function existing(
  matches: Iterable<RegExpExecArray>,
  readingsOf: (match: RegExpExecArray) => Reading[],
  guesses = false,
): Promise<Reading[]> {
  const seen = new Set<string>();
  const found: Reading[] = [];

  for (const match of matches) {
    if (seen.size >= MOST_MENTIONS) break;
    if (seen.has(match.join())) continue;

    seen.add(match.join());

    const readings = readingsOf(match);

    for (const reading of readings) {
      const entry = await stat(reading.path).catch(() => undefined);
      const isGuess = guesses && reading === readings.at(-1) && LIKE_A_PATH.test(reading.name);
      if (!isGuess && !entry?.isFile() && (!entry?.isDirectory() || reading.lines)) continue;

      found.push(reading);
      break;
    }
  }

  return found;
}

function uriOf({ path, lines = '' }: Reading): string {
  return pathToFileURL(path).href + lines;
}

async function blockFor(reading: Reading, takesImages: boolean): Promise<ContentBlock> {
  const { path, name } = reading;
  const uri = uriOf(reading);
  const mimeType = IMAGE_TYPES[extname(path).toLowerCase()];
  const entry = takesImages && mimeType ? await stat(path).catch(() => undefined) : undefined;

  if (mimeType && entry?.isFile() && entry.size <= LARGEST_IMAGE_BYTES) {
    return { type: 'image', uri, mimeType, data: await readFile(path, 'base64') };
  }

  return { type: 'resource_link', uri, name };
}
