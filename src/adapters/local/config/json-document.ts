import {
  getLocation,
  getNodeValue,
  type Node,
  type ParseError,
  parseTree,
  printParseErrorCode,
} from 'jsonc-parser';
import { Failure } from '../../../domain/base/failure.js';
import { oneLine } from '../../../domain/base/text/cut.js';
import { notUtf8 } from '../../../domain/workspace/file-failures.js';
import { REPLACEMENT_CHARACTER } from '../../../domain/workspace/line-endings.js';

export type KeyPath = readonly PropertyKey[];

/** Begins a message about what is at a path. */
export type Locate = (path: KeyPath) => string;

export interface Mistake {
  readonly path: KeyPath;
  /** Completes a sentence that starts with the key. */
  readonly problem: string;
}

/** Of one kind, for one file. */
export const MOST_WARNINGS = 20;

const SYNTAX: Readonly<Record<string, string>> = {
  InvalidSymbol: 'this is not JSON. Put names and text in straight double quotes',
  InvalidNumberFormat: 'this is not a number',
  PropertyNameExpected: 'a name in double quotes is missing',
  ValueExpected: 'a value is missing',
  ColonExpected: 'a colon is missing',
  CommaExpected: 'a comma is missing before this',
  CloseBraceExpected: 'a closing } is missing',
  CloseBracketExpected: 'a closing ] is missing',
  EndOfFileExpected: 'the file goes on after its closing }',
  UnexpectedEndOfComment: 'a comment is never closed',
  UnexpectedEndOfString: 'a closing quote is missing',
  InvalidEscapeCharacter: 'a backslash in text must be doubled',
  InvalidUnicode: 'a backslash in text must be doubled',
};

/** Text and comments, or else a blank that JSON does not know, as copying from the web leaves. */
const ODD_BLANK =
  /("[^"\\\r\n]*(?:\\.[^"\\\r\n]*)*"?|\/\/.*|\/\*[^]*?(?:\*\/|$))|[^\S \t\r\n]|\u200b/g;

function nameOf(path: KeyPath): string {
  const parts = path.map((key) => (typeof key === 'number' ? `[${key}]` : `.${String(key)}`));

  return oneLine(parts.join('').replace(/^\./, ''), 200);
}

/** The name and the value of each of an object's properties, as written. */
export function propertiesOf(node: Node | undefined): readonly (readonly [string, Node])[] {
  if (node?.type !== 'object') return [];

  return (node.children ?? []).flatMap(({ children: [name, value] = [] }) =>
    name && value ? [[String(name.value), value] as const] : [],
  );
}

/** JSON with comments and trailing commas, which knows the line of each key. */
export class JsonDocument {
  readonly text: string;
  /** Undefined if there are only blanks and comments. */
  readonly root: Node | undefined;
  readonly value: unknown;

  // Each entry of a file may be located, so none may cost a pass over all of it.
  private readonly members = new Map<Node | undefined, ReadonlyMap<string, Node>>();
  private lineEnds: readonly number[] | undefined;

  /** Throws at the first mistake in the syntax. */
  constructor(
    readonly file: string,
    text: string,
  ) {
    const errors: ParseError[] = [];
    this.text = text.replace(ODD_BLANK, (_match, kept?: string) => kept ?? ' ');

    try {
      this.root = parseTree(this.text, errors, {
        allowTrailingComma: true,
        allowEmptyContent: true,
      });
      this.value = this.root ? getNodeValue(this.root) : {};
    } catch (error) {
      throw new Failure('configuration', `${file} is nested too deeply.`, { cause: error });
    }

    if (errors[0]) throw this.syntaxFailure(errors[0]);
  }

  get encodingWarnings(): string[] {
    return this.text.includes(REPLACEMENT_CHARACTER) ? [notUtf8(this.file)] : [];
  }

  /** "file, line N: key", to begin a message. A missing key takes the line of what holds it. */
  locate(path: KeyPath): string {
    let node = this.root;

    for (const key of path) {
      const child =
        typeof key === 'number' ? node?.children?.[key] : this.membersOf(node).get(String(key));

      if (!child) break;
      node = child;
    }

    const start = node?.parent?.type === 'property' ? node.parent : node;

    return `${this.lineAt(start?.offset ?? 0)}: ${path.length > 0 ? `"${nameOf(path)}"` : 'the file'}`;
  }

  failure({ path, problem }: Mistake): Failure {
    return new Failure('configuration', `${this.locate(path)} ${problem.replace(/\.$/, '')}.`);
  }

  private syntaxFailure({ error, offset }: ParseError): Failure {
    const problem = SYNTAX[printParseErrorCode(error)] ?? 'this is not JSON';
    const key = nameOf(getLocation(this.text, offset).path.filter((part) => part !== ''));
    const near = key === '' ? '' : `, near "${key}"`;

    return new Failure('configuration', `${this.lineAt(offset)}${near}: ${problem}.`);
  }

  private membersOf(node: Node | undefined): ReadonlyMap<string, Node> {
    const members = this.members.get(node) ?? new Map(propertiesOf(node));

    this.members.set(node, members);

    return members;
  }

  private lineAt(offset: number): string {
    const ends = (this.lineEnds ??= Array.from(
      this.text.matchAll(/\r\n?|\n/g),
      (end) => end.index,
    ));
    let before = 0;

    for (let most = ends.length; before < most;) {
      const middle = (before + most) >>> 1;

      if ((ends[middle] ?? offset) < offset) before = middle + 1;
      else most = middle;
    }

    return `${this.file}, line ${before + 1}`;
  }
}
