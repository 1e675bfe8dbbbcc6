import type { Display } from '../base/events/cards.js';
import { displayPath } from '../workspace/paths.js';

/** What a call is about to do. Paths are absolute. */
export type Access =
  | { readonly type: 'read'; readonly path: string }
  | { readonly type: 'edit'; readonly path: string }
  | {
      readonly type: 'command';
      readonly command: string;
      /** Absent for the session's own folder. */
      readonly cwd?: string;
      /** It goes on after the call, where no checkpoint covers it. */
      readonly background?: boolean;
      /** The model wants it to run outside the sandbox. */
      readonly unsandboxed?: boolean;
      /** It will run in the sandbox. */
      readonly confined?: boolean;
    }
  | { readonly type: 'fetch'; readonly url: string }
  /** A tool whose effects Berth cannot see, such as an MCP server's. */
  | {
      readonly type: 'external';
      /** Tells a project's server from any other of its name, so that they share no grants. */
      readonly projectEntry?: string;
    }
  /** A tool that touches nothing outside the session. Only a deny rule stops it. */
  | { readonly type: 'internal' };

export type CommandAccess = Extract<Access, { type: 'command' }>;

export type JudgedAccess = Exclude<Access, { type: 'internal' }>;

/** A command with the folder that it runs in, as a person would write the two. */
export function lineInFolder(command: string, folder: string | undefined, project: string): string {
  if (folder === undefined) return command;

  const name = displayPath(project, folder);
  const word = /^[\w./][\w./@+-]*$/.test(name) ? name : `'${name.replaceAll("'", "'\\''")}'`;

  return `cd ${word} && ${command}`;
}

export type PathTest = (path: string) => boolean;

export interface FileRules {
  /** A test for the files below `folder` that deny rules hide. */
  hiddenBelow(folder: string): Promise<PathTest>;

  /** A test for the secret files below `folder`. Undefined in a mode that reads them unasked. */
  secretsBelow(folder: string): Promise<PathTest | undefined>;
}

/** The permission checks of one call. A refusal is thrown as `permission_denied`. */
export interface CallPermissions extends FileRules {
  /** Throws if a rule or the mode refuses outright. Never asks, so it can precede a preview. */
  precheck(access: Access): Promise<void>;

  /** Resolves once the access is allowed, asking the user with this preview if need be. */
  authorize(access: Access, preview?: readonly Display[]): Promise<void>;

  /** Whether it is certain that a command changes nothing. */
  onlyLooks?(access: CommandAccess): Promise<boolean>;
}
