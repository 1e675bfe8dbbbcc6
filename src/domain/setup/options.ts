import type { ModelInfo, ModelPort } from '../../ports/model.js';
import { Mode, type SettingOption, type Settings } from '../base/events/values.js';
import { Failure, isFailure, messageOf } from '../base/failure.js';
import { oneLine } from '../base/text/cut.js';

interface ModeDescription {
  readonly name: string;
  /** For the user. */
  readonly description: string;
  /** For the model. */
  readonly instruction: string;
}

const FREEDOM: Readonly<Record<Mode, number>> = {
  plan: 0,
  default: 1,
  'auto-edit': 2,
  auto: 3,
  yolo: 4,
};

/** Whether more is done unasked in `mode` than in `other`. */
export function isFreer(mode: Mode, other: Mode): boolean {
  return FREEDOM[mode] > FREEDOM[other];
}

export const MODES: Readonly<Record<Mode, ModeDescription>> = {
  default: {
    name: 'Default',
    description: 'Asks before edits and commands',
    instruction: 'Berth asks the user before edits and commands, so just make the call.',
  },
  'auto-edit': {
    name: 'Auto-edit',
    description: 'Edits the project freely, and asks before commands',
    instruction: 'Edits in the project apply at once. Berth asks the user before commands.',
  },
  auto: {
    name: 'Auto',
    description: 'Edits the project freely, and runs commands in a sandbox',
    instruction:
      'Edits in the project apply at once. Commands run unasked in a sandbox: they write only in the project and a private /tmp that the file tools do not see, cannot write .git or read secret files, and reach a host through HTTP_PROXY once the user allows it. Set unsandboxed only for what needs more, such as git commit or a server for the browser.',
  },
  plan: {
    name: 'Plan',
    description: 'Reads and plans, and changes nothing',
    instruction:
      'Edits and commands are refused. Read and search, then present your plan with exit_plan_mode.',
  },
  yolo: {
    name: 'Yolo',
    description: 'Does everything without asking, except what a deny rule forbids',
    instruction: 'Calls run without asking the user, so take care with what cannot be undone.',
  },
};

interface Style {
  readonly value: string;
  /** For the user. */
  readonly description: string;
  /** For the model. */
  readonly instruction: string;
}

const STYLES: readonly Style[] = [
  {
    value: 'concise',
    description: 'Results only, in few words',
    instruction: 'Give results in as few words as will do, with no preamble or recap.',
  },
  {
    value: 'explanatory',
    description: 'Explains its choices and how the code works',
    instruction: 'Explain your choices, the alternatives and how the code works as you go.',
  },
  {
    value: 'friendly',
    description: 'Warm and informal, with little jargon',
    instruction: 'Be warm and informal, and explain any jargon that you need.',
  },
];

/** Empty for the default style. */
export function styleInstruction(value: string | undefined): string {
  const style = STYLES.find((candidate) => candidate.value === value);

  return style ? `Style: ${style.value}. ${style.instruction}` : '';
}

type Choice = SettingOption['choices'][number];

/** The choice that leaves a setting unset. */
const DEFAULT = 'default';

/** A setting that may be left unset, and whose choices may depend on the model. */
interface Picker {
  readonly id: string;
  readonly key: Exclude<keyof Settings, 'mode' | 'model'>;
  readonly name: string;
  readonly category?: string;
  choices(info: ModelInfo | undefined): Choice[];
}

function choice(value: string, description?: string): Choice {
  const name = value.charAt(0).toUpperCase() + value.slice(1);

  return { value, name, ...(description && { description }) };
}

const PICKERS: readonly Picker[] = [
  {
    id: 'reasoning_effort',
    key: 'reasoningEffort',
    name: 'Reasoning effort',
    category: 'thought_level',
    choices: (info) => info?.reasoningEfforts.map((value) => choice(value)) ?? [],
  },
  {
    id: 'service_tier',
    key: 'serviceTier',
    name: 'Service tier',
    category: 'speed',
    choices: (info) => info?.serviceTiers.map((value) => choice(value)) ?? [],
  },
  {
    id: 'response_verbosity',
    key: 'responseVerbosity',
    name: 'Verbosity',
    category: 'model_config',
    choices: (info) => info?.verbosities.map((value) => choice(value)) ?? [],
  },
  {
    id: 'communication_style',
    key: 'communicationStyle',
    name: 'Style',
    choices: () => STYLES.map(({ value, description }) => choice(value, description)),
  },
];

/** A model that has lost its provider or its key still has to be shown. */
export function infoIfUsable(model: ModelPort, id: string): ModelInfo | undefined {
  try {
    return model.describe(id);
  } catch {
    return undefined;
  }
}

function modeOption({ mode }: Settings): SettingOption {
  const choices = Mode.options.map((value) => {
    const { name, description } = MODES[value];

    return { value, name, description };
  });

  return { id: 'mode', name: 'Mode', category: 'mode', value: mode, choices };
}

function modelOption({ model: value }: Settings, model: ModelPort): SettingOption {
  const choices = model.choices().map(({ id, name }) => ({ value: id, name }));
  if (!choices.some((offered) => offered.value === value)) choices.unshift({ value, name: value });

  return { id: 'model', name: 'Model', category: 'model', value, choices };
}

function pickerOption(picker: Picker, settings: Settings, info?: ModelInfo): SettingOption[] {
  const { id, key, name, category } = picker;
  const offered = picker.choices(info).filter(({ value }) => value !== DEFAULT);
  if (offered.length === 0) return [];

  const value = offered.find((candidate) => candidate.value === settings[key])?.value ?? DEFAULT;

  // Zed labels a picker with its value alone, so several plain "Default"s would be a riddle.
  const unset = { value: DEFAULT, name: `Default ${name.toLowerCase()}` };

  return [{ id, name, ...(category && { category }), value, choices: [unset, ...offered] }];
}

/** The editor's pickers: only what the model supports, each with its value among its choices. */
export function describeOptions(settings: Settings, model: ModelPort): SettingOption[] {
  const info = infoIfUsable(model, settings.model);

  return [
    modeOption(settings),
    modelOption(settings, model),
    ...PICKERS.flatMap((picker) => pickerOption(picker, settings, info)),
  ];
}

function notAmong(what: string, given: string, allowed: readonly string[]): Failure {
  const list = oneLine(allowed.join(', '), 1000);

  return new Failure(
    'invalid_input',
    `${JSON.stringify(oneLine(given, 100))} is not ${what}. Choose from: ${list}.`,
  );
}

function modelNamed(model: ModelPort, id: string, offered: readonly string[]): ModelInfo {
  try {
    return model.describe(id);
  } catch (error) {
    // One that was offered is not the caller's mistake.
    if (offered.includes(id)) throw error;

    const { message } = notAmong('a value of model', id, offered);
    const cause = isFailure(error, 'auth_required') ? ` ${oneLine(messageOf(error), 500)}` : '';

    throw new Failure('invalid_input', message + cause);
  }
}

function withModel(settings: Settings, info: ModelInfo): Settings {
  const changed: Settings = { mode: settings.mode, model: info.id };

  for (const picker of PICKERS) {
    const kept = picker.choices(info).find(({ value }) => value === settings[picker.key]);
    if (kept) changed[picker.key] = kept.value;
  }

  return changed;
}

/** The settings with one option changed. Any model of a usable provider is accepted. */
export function applyOption(
  settings: Settings,
  model: ModelPort,
  optionId: string,
  value: string,
): Settings {
  const options = describeOptions(settings, model);
  const option = options.find(({ id }) => id === optionId);

  if (!option) {
    const ids = options.map(({ id }) => id);

    throw notAmong(`an option of ${settings.model}`, optionId, ids);
  }

  const values = option.choices.map((offered) => offered.value);

  if (optionId === 'model') return withModel(settings, modelNamed(model, value, values));
  if (!values.includes(value)) throw notAmong(`a value of ${optionId}`, value, values);

  const picker = PICKERS.find(({ id }) => id === optionId);
  if (picker) return { ...settings, [picker.key]: value === DEFAULT ? undefined : value };

  return { ...settings, mode: Mode.options.find((id) => id === value) ?? settings.mode };
}
