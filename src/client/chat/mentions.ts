import { readFile, stat } from 'node:fs/promises';
import { extname, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import type { ContentBlock, PromptCapabilities } from '@agentclientprotocol/sdk/unstable';
import { MIB } from '../../domain/base/limits.js';

const MENTION = /(?<!\S)@(?:"([^"\n]{1,1000})"?|(\S{1,1000}))/g;
const CLOSING_PUNCTUATION = /[.,;:!?)]+$/;
const MOST_MENTIONS = 100;
const LARGEST_IMAGE_BYTES = 10 * MIB;

const IMAGE_TYPES: Readonly<Record<string, string>> = {
  '.png': 'image/png',
  '.jpg': 'image/jpeg',
  '.jpeg': 'image/jpeg',
  '.gif': 'image/gif',
  '.webp': 'image/webp',
};

/** The text as it was typed, then each file or folder that it mentions with `@`. */
export async function promptWithMentions(
  text: string,
  cwd: string,
  { image = false }: PromptCapabilities = {},
): Promise<ContentBlock[]> {
  const matches = text.startsWith('!') ? [] : [...text.matchAll(MENTION)];
  const names = new Set(matches.map(([, quoted, bare = '']) => quoted ?? bare));
  const blocks: ContentBlock[] = [{ type: 'text', text }];

  for (const name of [...names].slice(0, MOST_MENTIONS)) {
    const block =
      (await mentioned(name, cwd, image)) ??
      (await mentioned(name.replace(CLOSING_PUNCTUATION, ''), cwd, image));

    if (block) blocks.push(block);
  }

  return blocks;
}

async function mentioned(
  name: string,
  cwd: string,
  takesImages: boolean,
): Promise<ContentBlock | undefined> {
  const path = resolve(cwd, name);
  const entry = name === '' ? undefined : await stat(path).catch(() => undefined);
  if (!entry?.isFile() && !entry?.isDirectory()) return undefined;

  const uri = pathToFileURL(path).href;
  const mimeType = IMAGE_TYPES[extname(path).toLowerCase()];

  if (takesImages && mimeType && entry.isFile() && entry.size <= LARGEST_IMAGE_BYTES) {
    return { type: 'image', uri, mimeType, data: await readFile(path, 'base64') };
  }

  return { type: 'resource_link', uri, name };
}
