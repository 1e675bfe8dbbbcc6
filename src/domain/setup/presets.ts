import type { ProviderApi } from '../../ports/configuration.js';

export interface Preset {
  readonly id: string;
  readonly name: string;
  readonly api: ProviderApi;
  readonly baseUrl: string;
  readonly baseUrlVariable: string;
  /** The API at an address given by the variable, if it is another. */
  readonly apiElsewhere?: ProviderApi;
  /** Whether it has nothing at its root, although its address is commonly given as that. */
  readonly isBelowV1?: boolean;
  readonly keyVariable: string;
  /** A second variable for the key. It may be another service's, so a stored key beats it too. */
  readonly lastKeyVariable?: string;
  /** Holds a bearer token, which serves in place of a key or beside it. */
  readonly tokenVariable?: string;
  /** Holds headers, one `Name: value` a line. */
  readonly headerLinesVariable?: string;
  /** By header, the variable that holds its value, which is no secret. */
  readonly headerVariables?: Readonly<Record<string, string>>;
  /**
   * Whether its key is often set for other programs, and its id given to other servers. It is then
   * the default only if nothing else is, and an address in the file beats its variable and does not
   * get that key.
   */
  readonly isSecondary?: boolean;
  /** Absent for a server of the user's own, which has only the models that they gave it. */
  readonly defaultModel?: string;
}

function secondaryPreset(id: string, name: string, baseUrl: string, defaultModel: string): Preset {
  return { ...chatPreset(id, name, baseUrl), defaultModel, isSecondary: true };
}

/** When several have a key and no model is chosen, the first wins. */
export const HOSTED_PRESETS: readonly Preset[] = [
  {
    id: 'anthropic',
    name: 'Anthropic',
    api: 'anthropic',
    baseUrl: 'https://api.anthropic.com',
    baseUrlVariable: 'ANTHROPIC_BASE_URL',
    keyVariable: 'ANTHROPIC_API_KEY',
    tokenVariable: 'ANTHROPIC_AUTH_TOKEN',
    headerLinesVariable: 'ANTHROPIC_CUSTOM_HEADERS',
    defaultModel: 'claude-sonnet-5-6',
  },
  {
    id: 'openai',
    name: 'OpenAI',
    api: 'openai-responses',
    baseUrl: 'https://api.openai.com/v1',
    baseUrlVariable: 'OPENAI_BASE_URL',
    apiElsewhere: 'openai-chat',
    keyVariable: 'OPENAI_API_KEY',
    headerLinesVariable: 'OPENAI_CUSTOM_HEADERS',
    headerVariables: {
      'openai-organization': 'OPENAI_ORG_ID',
      'openai-project': 'OPENAI_PROJECT_ID',
    },
    defaultModel: 'gpt-6.2-sol',
  },
  {
    id: 'google',
    name: 'Google',
    api: 'google',
    baseUrl: 'https://generativelanguage.googleapis.com/v1beta',
    baseUrlVariable: 'GEMINI_BASE_URL',
    keyVariable: 'GEMINI_API_KEY',
    lastKeyVariable: 'GOOGLE_API_KEY',
    defaultModel: 'gemini-4-hydrogen',
  },
  {
    id: 'openrouter',
    name: 'OpenRouter',
    api: 'openai-chat',
    baseUrl: 'https://openrouter.ai/api/v1',
    baseUrlVariable: 'OPENROUTER_BASE_URL',
    keyVariable: 'OPENROUTER_API_KEY',
    defaultModel: 'anthropic/claude-sonnet-5.6',
  },
  {
    id: 'deepseek',
    name: 'DeepSeek',
    api: 'openai-chat',
    baseUrl: 'https://api.deepseek.com/v1',
    baseUrlVariable: 'DEEPSEEK_BASE_URL',
    keyVariable: 'DEEPSEEK_API_KEY',
    defaultModel: 'deepseek-v4-pro',
  },
  secondaryPreset('mistral', 'Mistral', 'https://api.mistral.ai/v1', 'mistral-large-4'),
  secondaryPreset('xai', 'xAI', 'https://api.x.ai/v1', 'grok-4.7'),
  secondaryPreset('groq', 'Groq', 'https://api.groq.com/openai/v1', 'openai/gpt-oss-120b'),
  secondaryPreset('cerebras', 'Cerebras', 'https://api.cerebras.ai/v1', 'gpt-oss-120b'),
  secondaryPreset('together', 'Together', 'https://api.together.ai/v1', 'moonshotai/Kimi-K3.1-Pro'),
  secondaryPreset(
    'fireworks',
    'Fireworks',
    'https://api.fireworks.ai/inference/v1',
    'accounts/fireworks/models/kimi-k3p1-pro',
  ),
  secondaryPreset('moonshot', 'Moonshot', 'https://api.moonshot.ai/v1', 'kimi-k3.1-pro'),
  secondaryPreset('zai', 'Z.ai', 'https://api.z.ai/api/paas/v4', 'glm-5.4'),
];

function localPreset(id: string, name: string, port: number): Preset {
  return chatPreset(id, name, `http://127.0.0.1:${port}/v1`);
}

function chatPreset(id: string, name: string, baseUrl: string): Preset {
  return {
    id,
    name,
    api: 'openai-chat',
    baseUrl,
    baseUrlVariable: `${id.toUpperCase()}_BASE_URL`,
    keyVariable: `${id.toUpperCase()}_API_KEY`,
  };
}

export const PRESETS: readonly Preset[] = [
  ...HOSTED_PRESETS,
  { ...localPreset('ollama', 'Ollama', 11434), api: 'ollama', isBelowV1: true },
  { ...localPreset('lmstudio', 'LM Studio', 1234), isBelowV1: true },
  localPreset('llamacpp', 'llama.cpp', 8080),
];

/** The variables that each hold a whole key or token. */
export const KEY_VARIABLES: readonly string[] = PRESETS.flatMap((preset) =>
  [preset.keyVariable, preset.lastKeyVariable, preset.tokenVariable].flatMap((name) => name ?? []),
);

/** Holds the token of `berth serve`. */
export const TOKEN_VARIABLE = 'BERTH_TOKEN';

/** The variables that no command or server gets. */
export const PRIVATE_VARIABLES: readonly string[] = [
  ...KEY_VARIABLES,
  TOKEN_VARIABLE,
  ...PRESETS.flatMap((preset) => preset.headerLinesVariable ?? []),
  'BERTH_STORE',
];

export function presetOf(id: string): Preset | undefined {
  return PRESETS.find((preset) => preset.id === id);
}
