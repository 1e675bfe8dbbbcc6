import type {
  LoadSessionResponse,
  SessionConfigOption,
  SessionModeState,
} from '@agentclientprotocol/sdk/unstable';

export interface SettingValue {
  readonly value: string;
  readonly name: string;
  readonly description?: string | null;
}

/** A mode or a config option, whichever way the agent offers it. */
export interface Setting {
  readonly id: string;
  readonly name: string;
  readonly category: string;
  readonly type: 'mode' | 'select' | 'boolean';
  readonly current: string;
  readonly values: readonly SettingValue[];
}

const SWITCH_VALUES = [
  { value: 'true', name: 'On' },
  { value: 'false', name: 'Off' },
];

/** The settings of one session. Each change returns those whose value it changed. */
export class Settings {
  private settings: readonly Setting[];

  constructor({ modes, configOptions }: LoadSessionResponse = {}) {
    this.settings = modes ? [fromModes(modes)] : [];
    this.setOptions(configOptions ?? []);
  }

  get all(): readonly Setting[] {
    return this.settings;
  }

  find(idOrCategory: string): Setting | undefined {
    return (
      this.settings.find(({ id }) => id === idOrCategory) ??
      this.settings.find(({ category }) => category === idOrCategory)
    );
  }

  setOptions(configOptions: readonly SessionConfigOption[]): Setting[] {
    const options = configOptions.map(fromOption);
    const hasMode = options.some(({ id, category }) => id === 'mode' || category === 'mode');
    const modes = hasMode ? [] : this.settings.filter(({ type }) => type === 'mode');

    return this.replace([...modes, ...options]);
  }

  setMode(current: string): Setting[] {
    const mode = this.find('mode');

    return this.replace(this.settings.map((each) => (each === mode ? { ...each, current } : each)));
  }

  private replace(settings: readonly Setting[]): Setting[] {
    const before = new Map(this.settings.map(({ id, current }) => [id, current]));
    this.settings = settings;

    return settings.filter(({ id, current }) => before.has(id) && before.get(id) !== current);
  }
}

export function currentName({ current, values }: Setting): string {
  return values.find(({ value }) => value === current)?.name ?? current;
}

/** The value that a person means by a value or by its name. */
export function valueMeant({ values }: Setting, text: string): string | undefined {
  const meant =
    values.find(({ value }) => value === text) ??
    values.find(({ name }) => name.toLowerCase() === text.toLowerCase());

  return meant?.value;
}

function fromModes({ currentModeId, availableModes }: SessionModeState): Setting {
  return {
    id: 'mode',
    name: 'Mode',
    category: 'mode',
    type: 'mode',
    current: currentModeId,
    values: availableModes.map(({ id, name, description }) => ({ value: id, name, description })),
  };
}

function fromOption(option: SessionConfigOption): Setting {
  const { id, name, type } = option;
  const values =
    option.type === 'boolean'
      ? SWITCH_VALUES
      : option.options.flatMap((entry) => ('group' in entry ? entry.options : [entry]));

  return {
    id,
    name,
    type,
    category: option.category ?? id,
    current: String(option.currentValue),
    values,
  };
}
