import type { Mode } from '../domain/base/events/values.js';
import type { Limits } from '../domain/base/limits.js';

export type Environment = Readonly<Record<string, string | undefined>>;

export const PROVIDER_APIS = [
  'openai-chat',
  'openai-responses',
  'anthropic',
  'google',
  'ollama',
] as const;
export type ProviderApi = (typeof PROVIDER_APIS)[number];

export interface ModelSettings {
  readonly contextWindow?: number;
  readonly maxOutputTokens?: number;
  readonly images?: boolean;
  readonly reasoning?: boolean;
  /** US dollars for a million tokens. Cached tokens cost as much as input, unless stated. */
  readonly prices?: {
    readonly input: number;
    readonly output: number;
    readonly cacheRead?: number;
    readonly cacheWrite?: number;
  };
}

/** A preset or a configured provider, with the environment and stored keys already applied. */
export interface Provider {
  readonly id: string;
  readonly api: ProviderApi;
  /** For `anthropic` without `/v1`; for the others with their version, which `ollama` ignores. */
  readonly baseUrl: string;
  readonly apiKey?: string;
  /** A line of shell that prints the key. With it, the configuration holds no `apiKey`. */
  readonly apiKeyCommand?: string;
  /** The header for the key, if not the API's own. In `authorization` it is a bearer token. */
  readonly keyHeader?: string;
  /** The user's headers, by their names in lower case. */
  readonly headers?: Readonly<Record<string, string>>;
  /** Why the headers cannot be sent, and the remedy. Each request fails with it. */
  readonly headerProblem?: string;
  /** Where a header comes from that holds a credential, if one does. */
  readonly headerKeySource?: string;
  /** Where the key came from, or would come from, in words for an error message. */
  readonly keySource: string;
  readonly needsKey: boolean;
  /** Whether the user set it up, by a key, a variable or the file. Only these are offered. */
  readonly isSetUp: boolean;
  /** Whether it is a server of the user's own, which can be asked for its models and windows. */
  readonly isSelfHosted: boolean;
  /** The model to use when none is chosen, without the provider's id. */
  readonly defaultModel?: string;
  readonly models: Readonly<Record<string, ModelSettings>>;
}

/** The entry of a file that a server comes from. */
export interface ServerSource {
  /** A project's entries are not given providers' keys. */
  readonly owner: 'user' | 'project';
  /** File, line and key, to begin a message. */
  readonly place: string;
  /** The entry's JSON. */
  readonly written: unknown;
}

export type McpServer = {
  readonly name: string;
  /** With it, the other fields may hold `${NAME}`, which is filled in for each connection. */
  readonly source?: ServerSource;
  /** Why it cannot be used, as a sentence. Such a server is shown, and never started. */
  readonly problem?: string;
  /** If given, the model gets only the tools of these names. A final `*` stands for any end. */
  readonly enabledTools?: readonly string[];
  /** The model never gets these. */
  readonly disabledTools?: readonly string[];
} & (
  | {
      readonly transport: 'stdio';
      readonly command: string;
      readonly args: readonly string[];
      readonly env: Readonly<Record<string, string>>;
      /** Absolute, or relative to the session's folder. */
      readonly cwd?: string;
    }
  | {
      readonly transport: 'http' | 'sse';
      readonly url: string;
      readonly headers: Readonly<Record<string, string>>;
      /** For a server whose clients are registered in advance. */
      readonly oauth?: {
        readonly clientId?: string;
        readonly clientSecret?: string;
        readonly scopes?: readonly string[];
        readonly callbackPort?: number;
      };
    }
);

/** A server as it is connected to. */
export interface FilledServer {
  /** With a `problem`, if a variable has no value. */
  readonly server: McpServer;
  /** What is to be masked everywhere. */
  readonly secrets: readonly string[];
}

/** Another agent's settings file, as `/doctor` lists it. */
export interface SettingsFile {
  readonly path: string;
  /** Why nothing of it is in use, as a clause. */
  readonly unused?: string;
  readonly note?: string;
}

/** What commands and servers do not get. */
export interface ProviderKeys {
  /** The names of the variables that hold one, whether they are set or not. */
  readonly variables: readonly string[];
  readonly values: readonly string[];
}

/** A line of shell that runs before a tool, after an edit, or at the end of a turn. */
export interface Hook {
  readonly on: 'before_tool' | 'after_edit' | 'turn_end';
  /** A permission rule for `before_tool`, and a glob for the others. */
  readonly match?: string;
  readonly run: string;
  /** Where it runs. By default, in the session's folder. */
  readonly cwd?: string;
}

/** What one file of a project would run. It does nothing until the user trusts it. */
export interface ProjectOffer {
  readonly kind: 'hooks' | 'servers';
  readonly path: string;
  /** A secure hash of its hooks and servers, in letters and digits. */
  readonly fingerprint: string;
  readonly hooks: readonly Hook[];
  readonly servers: readonly McpServer[];
  /** The first thing that is wrong with the file. */
  readonly problem?: string;
}

export interface Configuration {
  /** Berth's own folder. */
  readonly home: string;
  /** The user's `config.json`, if there is one. */
  readonly file?: string;
  /** The user's own folder, if there is one. */
  readonly userHome?: string;
  /** Claude Code's folder, if the user's instructions, commands, skills and subagents in it count. */
  readonly claudeHome?: string;
  /** `provider/model` for new sessions. Absent while nothing is set up. */
  readonly model?: string;
  /** The mode of new sessions. By default, `default`. */
  readonly mode?: Mode;
  readonly providers: readonly Provider[];
  /** With a project, `ask` and `deny` include the project's own rules. */
  readonly permissions: {
    readonly allow: readonly string[];
    readonly ask?: readonly string[];
    readonly deny: readonly string[];
  };
  readonly mcpServers: readonly McpServer[];
  /** The user's own. */
  readonly hooks?: readonly Hook[];
  /** From the repository's top down. */
  readonly offers?: readonly ProjectOffer[];
  readonly limits: Limits;
  /** What is to be masked: every provider key, and the values of secret variables. */
  readonly secrets: readonly string[];
  /** The environment for commands and MCP servers, without any provider key. */
  readonly childEnvironment: Environment;
  /** By default, what the presets' variables hold. */
  readonly keys?: ProviderKeys;
  /** The variables that commands get although they hold a provider key. */
  readonly commandEnv?: readonly string[];
  /** For the user, such as an unknown key in the file. */
  readonly warnings: readonly string[];
  /** The other agents' files whose rules were looked for. */
  readonly settingsFiles?: readonly SettingsFile[];
}

export interface ConfigurationPort {
  /** Reads it afresh. A mistake rejects as `configuration`, naming file, line and key. */
  load(environment: Environment, project?: string): Promise<Configuration>;
}
