import type { FieldValue } from '../domain/base/events/interactions.js';
import type { McpServer } from './configuration.js';
import type { Token } from './token.js';

export interface McpTool {
  readonly name: string;
  readonly title?: string;
  readonly description?: string;
  /** JSON Schema as the server wrote it, which may be anything. */
  readonly inputSchema?: unknown;
}

export interface McpResult {
  /** The protocol's content blocks, unchecked. */
  readonly content: readonly unknown[];
  readonly structuredContent?: unknown;
  readonly isError?: boolean;
}

export interface McpProgress {
  readonly progress: number;
  readonly total?: number;
  readonly message?: string;
}

export interface McpCall {
  readonly tool: string;
  readonly arguments: Readonly<Record<string, unknown>>;

  onProgress(progress: McpProgress): void;
}

export interface McpPrompt {
  readonly name: string;
  readonly title?: string;
  readonly description?: string;
  readonly arguments: readonly {
    readonly name: string;
    readonly description?: string;
    readonly required?: boolean;
  }[];
}

export interface McpPromptMessage {
  readonly role: 'user' | 'assistant';
  /** One of the protocol's content blocks, unchecked. */
  readonly content: unknown;
}

export interface McpResource {
  readonly uri: string;
  /** Whether `uri` has parts in braces to fill in. */
  readonly isTemplate?: boolean;
  readonly name?: string;
  readonly description?: string;
  readonly mimeType?: string;
}

export interface McpResourcePage {
  readonly resources: readonly McpResource[];
  readonly nextCursor?: string;
}

export type ElicitationReply =
  | { readonly action: 'accept'; readonly content: Readonly<Record<string, FieldValue>> }
  | { readonly action: 'decline' | 'cancel' };

/** What a server does of its own accord. Its texts may hold its secrets. */
export interface McpListener {
  /** More of its error output, or a line about something that it sent and that is not MCP. */
  onLog(text: string): void;

  onToolsChanged(): void;
  onPromptsChanged?(): void;
  onResourcesChanged?(): void;

  /** `params` are the protocol's, unchecked. The signal aborts if the server stops waiting. */
  onElicitation(params: unknown, signal: AbortSignal): Promise<ElicitationReply>;

  /** The connection ended other than by `close`. Called once at most, before its calls reject. */
  onLost(cause: string): void;
}

/** One connection, used once. Nothing in it has a deadline, and nothing is ever sent twice. */
export interface McpConnection {
  /** Starts or reaches the server and greets it. Resolves to its instructions, if it has any. */
  open(): Promise<string | undefined>;

  listTools(): Promise<readonly McpTool[]>;

  /** An abort rejects at once and tells the server. */
  call(call: McpCall, signal: AbortSignal): Promise<McpResult>;

  /** Empty if the server has none. An adapter without prompts leaves out this and `getPrompt`. */
  listPrompts?(): Promise<readonly McpPrompt[]>;

  getPrompt?(
    name: string,
    values: Readonly<Record<string, string>>,
    signal: AbortSignal,
  ): Promise<readonly McpPromptMessage[]>;

  /** The first page has the templates too. Left out, with `readResource`, as for prompts. */
  listResources?(cursor?: string, signal?: AbortSignal): Promise<McpResourcePage>;

  /** Resolves to the protocol's resource contents, unchecked. */
  readResource?(uri: string, signal: AbortSignal): Promise<readonly unknown[]>;

  /** Works at any time: rejects what is under way, and ends every process that was started. */
  close(): Promise<void>;
}

/** Signs in to remote servers. A sign-in belongs to a server's address, and outlasts the session. */
export interface McpSignIns {
  /**
   * Calls `onLink` with the page for the user to open, and resolves once the tokens are stored. It
   * has no deadline. However it ends, nothing is left listening.
   */
  login(server: McpServer, onLink: (url: string) => void, signal: AbortSignal): Promise<void>;

  /** Resolves to whether there was a sign-in to remove. */
  logout(server: McpServer): Promise<boolean>;

  /** Whether any process has signed in or out since the latest connection opened. Never rejects. */
  hasChanged(server: McpServer): Promise<boolean>;
}

/** Reaches MCP servers for one session. */
export interface McpPort {
  /** Nothing is loaded or started before `open`. */
  connection(server: McpServer, listener: McpListener): McpConnection;

  /** Without it, `/mcp login` says that it cannot sign in. */
  readonly signIns?: McpSignIns;
}

export const McpPort: Token<McpPort> = Symbol('McpPort');
