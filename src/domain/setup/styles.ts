export interface Style {
  readonly value: string;
  /** For the user. */
  readonly description: string;
  /** For the model. */
  readonly instruction: string;
}

export const STYLES: readonly Style[] = [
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
