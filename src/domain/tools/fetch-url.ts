import * as z from 'zod';
import type { WebPage, WebPort } from '../../ports/web.js';
import { Failure } from '../base/failure.js';
import { oneLine } from '../base/text/cut.js';
import { REPLACEMENT_CHARACTER } from '../workspace/line-endings.js';
import { plainLines } from './terminal/plain-text.js';
import { defineTool, type Tool, type ToolContext, type ToolResult } from './tool.js';

const QUOTED_CHARACTERS = 200;

/** An error page is rarely worth more than its first lines. */
const ERROR_PAGE_CHARACTERS = 2000;

/** A page's end is mostly its footer. */
const START_SHARE = 0.9;

function webAddress(text: string, redirectedFrom?: URL): URL {
  const base = redirectedFrom?.href;
  const url = URL.canParse(text, base) ? new URL(text, base) : undefined;
  if (url?.protocol === 'http:' || url?.protocol === 'https:') return url;

  const quoted = JSON.stringify(oneLine(text, QUOTED_CHARACTERS));
  const subject = base ? `${base} redirects to ${quoted}, which` : quoted;

  throw new Failure(
    'invalid_input',
    `${subject} is not a web address. Only a full http:// or https:// URL can be fetched.`,
  );
}

function resultOf(page: WebPage, url: URL, budget: number): ToolResult {
  const failed = page.status >= 300;
  const text = plainLines(page.text).trimEnd() || '(no text)';
  const parts = [`${url.href} (HTTP ${page.status})`, text];

  if (page.truncated) {
    parts.push(`[The page goes on. Only its first ${text.length} characters were fetched.]`);
  }

  if (text.includes(REPLACEMENT_CHARACTER)) {
    parts.push(
      '[Some bytes do not fit the encoding that the page gives, or UTF-8 if it gives none.]',
    );
  }

  const content = parts.join('\n\n');
  const room = failed ? Math.min(budget, ERROR_PAGE_CHARACTERS) : budget;
  const characters = room + content.length - text.length;

  return { content, failed, excerpt: { characters, startShare: START_SHARE } };
}

async function fetchPage(web: WebPort, first: URL, context: ToolContext): Promise<ToolResult> {
  const { limits, signal } = context;
  let url = first;
  let response = await web.get(url.href, signal);

  for (let redirects = 0; response.type !== 'page'; redirects += 1) {
    const next = webAddress(response.location, url);

    if (redirects >= limits.fetchRedirects) {
      throw new Failure(
        'fetch_failed',
        `The address redirects more than ${limits.fetchRedirects} times. It may need a sign-in or cookies; try another.`,
      );
    }

    response = await context.perform({
      accesses: next.host === url.host ? [] : [{ type: 'fetch', url: next.href }],
      // The card's title names the first address, so a redirect has to show its own.
      preview: () => [{ type: 'text', text: `Redirected to ${next.href}` }],
      run: () => web.get(next.href, signal),
    });
    url = next;
  }

  return resultOf(response, url, limits.fetchCharacters);
}

const input = z.object({ url: z.string() });

export function fetchUrlTool(web: WebPort): Tool {
  return defineTool({
    name: 'fetch_url',
    description: 'Fetch an http(s) URL as text. HTML comes as Markdown.',
    kind: 'fetch',
    input,

    describe: ({ url }) => ({ title: `Fetch ${url}` }),

    action(input, context) {
      const url = webAddress(input.url);

      return {
        accesses: [{ type: 'fetch', url: url.href }],
        run: () => fetchPage(web, url, context),
      };
    },
  });
}
