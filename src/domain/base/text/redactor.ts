import { endsInHalfPair } from './cut.js';

export const MASK = '[redacted]';

/** Anything shorter, such as `test` or `1234`, occurs in ordinary text. */
const SHORTEST_SECRET = 8;

/** What manuals tell people to set where no secret is needed. Code holds the same words. */
const PLACEHOLDERS = [
  /^(?:sk[-_])?(?:no[-_]?key|not?[-_](?:needed|required|used)|your[-_]|change[-_]?me|placeholder)[a-z_-]*$/i,
  /^(?:postgres(?:ql)?|(?:my|root|admin)?password\d{0,3}|development|production|localhost|minioadmin)$/i,
  /^(?:disabled|required|optional|undefined|12345678\d?0?|10+)$/i,
];

/** A cut that leaves less than this of a secret's start gives nothing away. */
const HARMLESS_START = 4;

/** The fields that say what a record or a message is. With a mask in one, nobody could read it. */
const TAG_FIELDS = new Set([
  ...['type', 'kind', 'status', 'role', 'source', 'origin', 'channel', 'stopReason', 'code'],
  ...['mode', 'severity', 'phase', 'stage', 'direction', 'scope', 'limit', 'fileType'],
]);
const TAG = /^[a-z]+(?:[_-][a-z]+)*$/;

/** Below these, others have named the fields. */
const FOREIGN_FIELDS = new Set(['input', 'values', 'opaque', 'data', 'structuredContent']);

function isTag(field: string, value: string): boolean {
  return field === 'model' || (TAG_FIELDS.has(field) && TAG.test(value));
}

/** Where a secret starts in a text, and where it ends. */
type Range = readonly [start: number, end: number];

function asCodeUnit(character: string): string {
  return `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
}

/** The ways in which programs write a text between quotes. */
function escapesOf(text: string): string[] {
  const inJson = JSON.stringify(text).slice(1, -1);

  // Python's and Node's repr choose their quotes, and escape `'` only if they cannot avoid it.
  const inRepr = inJson.replaceAll('\\"', '"');

  return [
    inJson,
    inJson.replaceAll('/', '\\/'),
    // The JSON of Python, and of Go.
    inJson.replace(/[^ -~]/g, asCodeUnit),
    inJson.replace(/[<>&]/g, asCodeUnit),
    inRepr,
    inRepr.replaceAll("'", "\\'"),
  ];
}

/** A secret is also echoed inside a URL, a string or a shell's quotes, and a private key line by line. */
function spellingsOf(secret: string): string[] {
  const escaped = escapesOf(secret);
  const lines = secret.split(/\r?\n|\\n/).filter((line) => /^\S{16,}$/.test(line));
  const inUrl = encodeURIComponent(secret.toWellFormed());
  const inShell = [secret.replace(/["$`\\]/g, '\\$&'), secret.replaceAll("'", "'\\''")];

  // JSON that is a string in an object is escaped twice.
  return [secret, inUrl, ...escaped, ...escaped.flatMap(escapesOf), ...inShell, ...lines];
}

function rangesOf(secret: string, text: string): Range[] {
  const ranges: Range[] = [];

  for (let at = text.indexOf(secret); at >= 0; at = text.indexOf(secret, at + secret.length)) {
    ranges.push([at, at + secret.length]);
  }

  return ranges;
}

/** Where an end of the text starts that more text could make into this secret. */
function openStart(secret: string, text: string): number {
  const first = secret.charAt(0);
  let start = text.indexOf(first, text.length - secret.length + 1);

  while (start >= 0 && !secret.startsWith(text.slice(start))) {
    start = text.indexOf(first, start + 1);
  }

  return start < 0 ? text.length : start;
}

/** Masks secrets in whatever is shown, logged, stored or sent to a model. */
export class Redactor {
  /** Whether a mask that it made may be about. */
  hasMasked = false;

  /** Shared with its forks, and only ever added to. */
  private known: string[] = [];
  private folder = '';
  private inUse = { secrets: this.known, among: 0 };

  constructor(
    secrets: readonly string[] = [],
    private readonly shortest: number = SHORTEST_SECRET,
  ) {
    this.add(secrets);
  }

  /** The length of the longest secret. */
  get longest(): number {
    return Math.max(0, ...this.secrets.map((secret) => secret.length));
  }

  /**
   * A session's redactor. It shares its secrets with this one, but for any that is part of the
   * folder's path: another session may have brought that, and no path could be used with it masked.
   */
  fork(folder: string): Redactor {
    const fork = new Redactor([], this.shortest);

    fork.known = this.known;
    fork.folder = folder;

    return fork;
  }

  add(secrets: readonly string[]): void {
    const spellings = secrets
      .filter((secret) => secret.length >= this.shortest)
      .filter((secret) => !PLACEHOLDERS.some((placeholder) => placeholder.test(secret)))
      .flatMap(spellingsOf);

    for (const spelling of spellings) {
      if (!this.known.includes(spelling)) this.known.push(spelling);
    }
  }

  /** Where the text holds secrets, in order. Those that overlap count as one. */
  find(text: string): Range[] {
    const found = this.secrets.flatMap((secret) => rangesOf(secret, text));
    const merged: [number, number][] = [];

    for (const [start, end] of found.sort((a, b) => a[0] - b[0])) {
      const last = merged.at(-1);

      if (last && start < last[1]) last[1] = Math.max(last[1], end);
      else merged.push([start, end]);
    }

    return merged;
  }

  text(text: string): string {
    let result = '';
    let done = 0;

    for (const [start, end] of this.find(text)) {
      result += text.slice(done, start) + MASK;
      done = end;
      this.hasMasked = true;
    }

    return result + text.slice(done);
  }

  /** The same for text whose end was cut off, perhaps in the middle of a secret. */
  cutText(text: string): string {
    const length = this.safeLength(text);
    if (text.length - length < HARMLESS_START) return this.text(text);

    this.hasMasked = true;

    return this.text(text.slice(0, length)) + MASK;
  }

  /** The length of the text without an end that more text could turn into a secret. */
  safeLength(text: string): number {
    let length = text.length;
    for (const secret of this.secrets) length = Math.min(length, openStart(secret, text));
    if (length === text.length) return length;

    return this.find(text).find(([start, end]) => start < length && length < end)?.[0] ?? length;
  }

  /**
   * The same plain data with its strings masked, but for tags: a password may be a word such as
   * `assistant`. It is copied only if it holds a secret.
   */
  data<T extends object>(value: T): T {
    if (this.secrets.length === 0 || !this.holdsSecret(value)) return value;

    const copy = structuredClone(value);
    this.maskInPlace(copy);

    return copy;
  }

  private get secrets(): readonly string[] {
    const { known, folder } = this;

    if (this.inUse.among !== known.length) {
      this.inUse = { secrets: known.filter((each) => !folder.includes(each)), among: known.length };
    }

    return this.inUse.secrets;
  }

  private holdsSecret(value: unknown): boolean {
    if (typeof value === 'string') return this.secrets.some((secret) => value.includes(secret));
    if (typeof value !== 'object' || value === null) return false;

    return Object.values(value).some((item) => this.holdsSecret(item));
  }

  private maskInPlace(holder: object, isForeign = false): void {
    for (const [key, item] of Object.entries<unknown>({ ...holder })) {
      if (typeof item === 'object' && item !== null) {
        this.maskInPlace(item, isForeign || FOREIGN_FIELDS.has(key));
      } else if (typeof item === 'string' && (isForeign || !isTag(key, item))) {
        Reflect.set(holder, key, this.text(item));
      }
    }
  }
}

/**
 * Passes streamed text on in pieces that are fit to show. It holds back half a surrogate pair, or
 * what could be the start of a secret, until the rest has come.
 */
export class StreamedText {
  wasMasked = false;

  private held = '';

  constructor(private readonly redactor: Redactor) {}

  push(piece: string): string {
    const text = this.held + piece;
    const whole = endsInHalfPair(text) ? text.slice(0, -1) : text;
    const end = this.redactor.safeLength(whole);

    this.held = text.slice(end);

    return this.masked(text.slice(0, end)).toWellFormed();
  }

  /** Gives up what looked like the start of a secret. Half a pair goes on waiting. */
  release(): string {
    const { held } = this;
    if (!held.isWellFormed()) return '';

    this.held = '';

    return this.masked(held);
  }

  private masked(raw: string): string {
    const text = this.redactor.text(raw);
    this.wasMasked ||= text !== raw;

    return text;
  }
}
