// Which part of a request a refusal blames, so that the next request can go without just that.
import type { FailureOptions } from '../../domain/base/failure.js';
import type { ToolSpec } from '../../ports/model.js';

type Blame = FailureOptions['data'];

const TOOL_PLACES = [/function_?declarations\[(\d+)\]/i, /tools[.[](\d+)\]?\.(?!function_?decl)/i];

/** The tool whose schema is refused, if the words name it or its place in the list. */
export function blamedTool(words: string, tools: readonly ToolSpec[]): Blame {
  const name = /(?:function|tool) \W{1,2}([\w-]+)/i.exec(words)?.[1];
  const place = TOOL_PLACES.map((pattern) => pattern.exec(words)?.[1]).find(Boolean);
  const tool = tools.find((each) => each.name === name) ?? tools[Number(place)];

  return tool && { tool: tool.name };
}

/** Past this many images, Anthropic takes only smaller ones. */
const MANY_IMAGES = 20;
const STATED_COUNT = /(?:at most|up to|more than|maximum of|limit of) (\d+) image/i;
const TOO_MANY = /too (many|much) (images|media)|number of images/i;
const TOO_LARGE = /(request|payload|body|entity|total)[ _](\w+ ){0,4}(too.large|size|bytes)/i;

/** Whether images are refused for their number or their total size, rather than for one of them. */
export function imageExcess(words: string, status: number | undefined): Blame {
  const stated = words.includes('many-image') ? MANY_IMAGES : Number(STATED_COUNT.exec(words)?.[1]);

  if (stated > 0) return { excess: 'count', maxImages: stated };
  if (TOO_MANY.test(words)) return { excess: 'count' };

  return status === 413 || isTooLarge(words) ? { excess: 'bytes' } : undefined;
}

/** Whether the request is refused for its bytes, which say nothing of the window. */
export function isTooLarge(words: string): boolean {
  return TOO_LARGE.test(words) && !/token|context/i.test(words);
}
