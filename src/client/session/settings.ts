import * as z from 'zod';

interface SettingValue {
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

const described = { name: z.string(), description: z.string().nullish() };
const Value = z.object({ value: z.string(), ...described });
const Group = z.object({ options: z.array(Value) });
const optionFields = { id: z.string(), name: z.string(), category: z.string().nullish() };

const Option = z.discriminatedUnion('type', [
  z.object({ ...optionFields, type: z.literal('boolean'), currentValue: z.boolean() }),
  z.object({
    ...optionFields,
    type: z.literal('select'),
    currentValue: z.string(),
    options: z.array(z.union([Value, Group])),
  }),
]);

const WithOptions = z.object({ configOptions: z.array(z.unknown()) });

const WithModes = z.object({
  modes: z.object({
    currentModeId: z.string(),
    availableModes: z.array(z.object({ id: z.string(), ...described })),
  }),
});

/**
 * The settings of one session. Each change returns those whose value is new. Whatever an agent
 * offers in a shape that is not known here is passed over.
 */
export class Settings {
  private settings: readonly Setting[];

  constructor(reply?: unknown) {
    const modes = WithModes.safeParse(reply).data?.modes;
    const values = modes?.availableModes.map(({ id, ...rest }) => ({ value: id, ...rest })) ?? [];

    this.settings = modes ? [modeSetting(modes.currentModeId, values)] : [];
    this.takeOptions(reply);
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

  /** Takes the `configOptions` of a reply or an update, if it has any. */
  takeOptions(message: unknown): Setting[] {
    const offered = WithOptions.safeParse(message).data?.configOptions;
    if (!offered) return [];

    const options = offered.flatMap((each) => Option.safeParse(each).data ?? []).map(fromOption);
    const hasMode = options.some(({ id, category }) => id === 'mode' || category === 'mode');
    const modes = hasMode ? [] : this.settings.filter(({ type }) => type === 'mode');

    return this.replace([...modes, ...options]);
  }

  /** An agent may tell of a mode without ever having offered a choice. */
  setMode(current: string): Setting[] {
    const mode = this.find('mode');
    if (mode) return this.setValue(mode.id, current);

    return this.replace([modeSetting(current, []), ...this.settings]);
  }

  setValue(id: string, current: string): Setting[] {
    return this.replace(
      this.settings.map((each) => (each.id === id ? { ...each, current } : each)),
    );
  }

  private replace(settings: readonly Setting[]): Setting[] {
    const before = new Map(this.settings.map(({ id, current }) => [id, current]));
    this.settings = settings;

    return settings.filter(({ id, current }) => before.get(id) !== current);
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

function modeSetting(current: string, values: readonly SettingValue[]): Setting {
  return { id: 'mode', name: 'Mode', category: 'mode', type: 'mode', current, values };
}

function fromOption(option: z.infer<typeof Option>): Setting {
  const { id, name, type } = option;
  const values =
    option.type === 'boolean'
      ? SWITCH_VALUES
      : option.options.flatMap((entry) => ('options' in entry ? entry.options : [entry]));

  return {
    id,
    name,
    type,
    category: option.category ?? id,
    current: String(option.currentValue),
    values,
  };
}
