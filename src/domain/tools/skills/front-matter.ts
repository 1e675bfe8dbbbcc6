import { Failure } from '../../base/failure.js';

// Not a YAML parser: people write `argument-hint: [a] [b]` and `description: Use when: ...`,
// which YAML refuses. Only top-level texts matter here, and nested values are passed over.

interface MarkdownFile {
  /** By key, in lower case. */
  readonly fields: ReadonlyMap<string, string>;
  readonly body: string;
}

const OPENING = /^---\s*$/;
const CLOSING = /^(?:---|\.\.\.)\s*$/;
const FIELD = /^(["']?)([\w.-]+)\1\s*:(.*)$/s;
const CONTINUATION = /^(?:\s|-(?:\s|$)|[\]}]|$)/;
const BLOCK_HEADER = /^[|>][\d+-]*(?:\s+#.*)?$/;
const DOUBLE_QUOTED = /^"((?:[^"\\]|\\.)*)"(.*)$/s;
const SINGLE_QUOTED = /^'((?:[^']|'')*)'(.*)$/s;
const COMMENT = /(?:^|\s)#\s.*$/s;
/** How Claude Code's own subagent files go on with a description, without indenting it. */
const EXAMPLE_KEY = /^(?:examples?|context|user|assistant)$/i;
/** A skill's own field, although an example has the same key. */
const FORK = /^context\s*:\s*["']?fork["']?\s*(?:#|$)/;
/** A name, perhaps with a pattern in brackets. A dash only marks an item. */
const ITEM = /[^\s,[\]"'“”‘’(-][^\s,[\]"'“”‘’(]*(?: ?\([^)]*\)?)?/g;

function refuse(problem: string): never {
  throw new Failure('invalid_input', problem);
}

function unescape(text: string): string {
  return text.replace(/\\(?:u([\da-f]{4})|(.))/gi, (_, hex?: string, character: string = '') => {
    if (hex) return String.fromCharCode(parseInt(hex, 16));

    return /[nrt]/.test(character) ? ' ' : character;
  });
}

/** Every value ends up on one line, so folded and literal blocks read alike. */
function valueOf(key: string, lines: readonly string[]): string {
  const [first = '', ...rest] = lines.map((line) => line.trim());
  if (BLOCK_HEADER.test(first)) return rest.filter(Boolean).join(' ');

  const text = [first, ...rest].filter(Boolean).join(' ');

  if (/^["']/.test(text)) {
    const isDouble = text.startsWith('"');
    const [, inner, after = ''] = (isDouble ? DOUBLE_QUOTED : SINGLE_QUOTED).exec(text) ?? [];

    if (inner === undefined) refuse(`the quote after "${key}:" is not closed.`);
    if (!/^\s*(?:#|$)/.test(after)) return text;

    return isDouble ? unescape(inner) : inner.replaceAll("''", "'");
  }

  if (
    (text.startsWith('[') && !text.includes(']')) ||
    (text.startsWith('{') && !text.includes('}'))
  ) {
    refuse(`the bracket after "${key}:" is not closed.`);
  }

  return [first, ...rest]
    .map((line) => line.replace(COMMENT, '').trim())
    .filter(Boolean)
    .join(' ');
}

function fieldsOf(lines: readonly string[], firstLineNumber: number): Map<string, string> {
  const fields = new Map<string, string[]>();
  const indent = /^\s*/.exec(lines.find((line) => line.trim() !== '') ?? '')?.[0] ?? '';
  let current: string[] | undefined;

  for (const [index, indented] of lines.entries()) {
    const line = indented.startsWith(indent) ? indented.slice(indent.length) : indented;
    if (line.startsWith('#') || line.trim() === '') continue;

    const [, , key, value = ''] = FIELD.exec(line) ?? [];

    const isExample = key !== undefined && EXAMPLE_KEY.test(key) && !FORK.test(line);
    const isProse = current === fields.get('description') && (key === undefined || isExample);

    if (current && isProse) current.push(line);
    else if (key !== undefined) fields.set(key.toLowerCase(), (current = [value]));
    else if (current && CONTINUATION.test(line)) current.push(line);
    else refuse(`line ${firstLineNumber + index} of its front matter is not "key: value".`);
  }

  return new Map([...fields].map(([key, value]) => [key, valueOf(key, value)]));
}

/** The items of a value, however they are set apart: by commas, by blanks or as a YAML list. */
export function listIn(value: string): string[] {
  return value.match(ITEM) ?? [];
}

/** Splits text with LF line endings. Throws `invalid_input` with a clause that names the mistake. */
export function readFrontMatter(text: string): MarkdownFile {
  const lines = text.split('\n');
  const start = lines.findIndex((line) => line.trim() !== '');
  if (!OPENING.test(lines[start]?.trim() ?? '')) return { fields: new Map(), body: text.trim() };

  const opening = lines[start] ?? '';
  const indent = opening.length - opening.trimStart().length;
  const end = lines.findIndex((line, index) => index > start && CLOSING.test(line.slice(indent)));
  if (end < 0) refuse('its front matter has no closing "---" line.');

  return {
    fields: fieldsOf(lines.slice(start + 1, end), start + 2),
    body: lines
      .slice(end + 1)
      .join('\n')
      .trim(),
  };
}
