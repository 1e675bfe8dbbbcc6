import { runInNewContext } from 'node:vm';
import {
  ElicitationPropertySchema as Field,
  MultiSelectItems,
  type ElicitationContentValue,
  type ElicitationSchema,
  type EnumOption,
  type MultiSelectPropertySchema,
  type NumberPropertySchema,
  type StringPropertySchema,
} from '@agentclientprotocol/sdk/unstable';
import * as z from 'zod';
import { CLIENT_LIMITS } from '../limits.js';
import { label } from '../view/layout.js';
import { type Asker, askWords, type Choice, type Question as Asked } from './asker.js';

const SKIPPED = Symbol('skipped');
type Answer = ElicitationContentValue | typeof SKIPPED | undefined;

interface Question extends Asked {
  readonly isRequired: boolean;
}

interface Value extends Choice {
  readonly value: ElicitationContentValue | typeof SKIPPED;
}

const OTHER: Choice = { label: 'Something else: type it', needsWords: true };

const YES_OR_NO = [
  { label: 'Yes', key: 'y', value: true },
  { label: 'No', key: 'n', value: false },
];

const FORMATS = {
  email: z.email(),
  uri: z.url(),
  date: z.iso.date(),
  'date-time': z.iso.datetime({ offset: true }),
};

/** Whether every required field is of a kind that can be asked. */
export function canFill({ properties = {}, required }: ElicitationSchema): boolean {
  return Object.entries(properties).every(
    ([name, field]) => isKnown(field) || !required?.includes(name),
  );
}

/** Whether the first field asks just this, so that it need not be said twice. */
export function startsWithQuestion({ properties = {} }: ElicitationSchema, text: string): boolean {
  const [first] = Object.entries(properties);

  return first !== undefined && isKnown(first[1]) && questionOf(...first) === text;
}

function questionOf(name: string, { title, description }: Field): string {
  const words = [title, description].filter((text) => typeof text === 'string');

  return label(words.join(': ') || name, 2000);
}

function isKnown(field: Field): boolean {
  return Field.isArray(field) ? !MultiSelectItems.isCustom(field.items) : !Field.isCustom(field);
}

/** Asks for a form's fields, one after another. */
export class Form {
  /** With `isOpen`, a choice may be answered in the user's own words. */
  constructor(
    private readonly asker: Asker,
    private readonly signal: AbortSignal,
    private readonly isOpen = false,
  ) {}

  /** Undefined if the user backs out. `subject` stands right above the first question. */
  async fill(
    { properties = {}, required }: ElicitationSchema,
    subject?: Asked['subject'],
  ): Promise<Record<string, ElicitationContentValue> | undefined> {
    const answers = new Map<string, ElicitationContentValue>();

    for (const [index, [name, field]] of Object.entries(properties).entries()) {
      const message = questionOf(name, field);
      const isRequired = required?.includes(name) ?? false;
      const question = { message, isRequired, subject: index === 0 ? subject : undefined };

      const answer = isKnown(field) ? await this.ask(field, question) : SKIPPED;
      if (answer === undefined) return undefined;
      if (answer !== SKIPPED) answers.set(name, answer);
    }

    return Object.fromEntries(answers);
  }

  private async ask(field: Field, question: Question): Promise<Answer> {
    if (Field.isBoolean(field)) return this.pick(question, YES_OR_NO, field.default);
    if (Field.isArray(field)) return this.pickMany(question, field);

    if (Field.isString(field)) {
      const values = valuesOf(field.oneOf ?? field.enum ?? []);
      if (values.length > 0) return this.pick(question, values, field.default);

      return this.type(question, field.default, (text) => checkText(field, text));
    }

    if (!Field.isNumber(field) && !Field.isInteger(field)) return SKIPPED;

    const typed = await this.type(question, field.default, (text) => checkNumber(field, text));

    return typeof typed === 'string' ? Number(typed) : typed;
  }

  private async pick(question: Question, values: Value[], preset: unknown): Promise<Answer> {
    const skip: Value[] = question.isRequired ? [] : [{ label: 'Skip', value: SKIPPED }];
    const listed = [...values, ...skip];
    const choices = this.isOpen ? [...listed, OTHER] : listed;
    const initial = indexesOf(listed, [preset]);

    for (;;) {
      const index = await this.asker.pickOne({ ...question, choices, initial }, this.signal);
      if (index === undefined) return undefined;

      const value = listed[index]?.value ?? (await askWords(this.asker, question, this.signal));
      if (value !== undefined) return value;
    }
  }

  private async pickMany(question: Question, field: MultiSelectPropertySchema): Promise<Answer> {
    const { items, minItems, maxItems } = field;
    const titled = MultiSelectItems.isTitled(items) ? items.anyOf : [];
    const listed = valuesOf(MultiSelectItems.isString(items) ? items.enum : titled);
    const choices = this.isOpen ? [...listed, OTHER] : listed;
    let initial = indexesOf(listed, field.default ?? []);
    let { message } = question;

    for (;;) {
      const picked = await this.asker.pickMany(
        { ...question, message, choices, initial },
        this.signal,
      );
      if (picked === undefined) return undefined;
      if (picked.length === 0 && !question.isRequired) return SKIPPED;

      const bound = missedBound(picked.length, minItems, maxItems);
      const values = picked.flatMap((index) => listed[index]?.value ?? []);
      if (!bound && values.length === picked.length) return values;

      const words = bound ? undefined : await askWords(this.asker, question, this.signal);
      if (words !== undefined) return [...values, words];

      if (bound) message = `${question.message} (choose ${bound})`;
      initial = picked;
    }
  }

  private async type(
    { message, isRequired, subject }: Question,
    preset: string | number | null | undefined,
    check: (text: string) => string | undefined,
  ): Promise<string | typeof SKIPPED | undefined> {
    const whenEmpty = isRequired ? 'This needs an answer.' : undefined;
    const text = await this.asker.askText(
      {
        message: isRequired ? message : `${message} (optional)`,
        subject,
        initial: label(String(preset ?? ''), 2000),
        check: (answer) => (answer.trim() === '' ? whenEmpty : check(answer)),
      },
      this.signal,
    );

    return text?.trim() === '' ? SKIPPED : text;
  }
}

function valuesOf(options: readonly (EnumOption | string)[]): (Value & { value: string })[] {
  return options.map((option) =>
    typeof option === 'string'
      ? { value: option, label: label(option, 2000) }
      : {
          value: option.const,
          label: label(option.title, 2000),
          hint: label(option.description ?? ''),
        },
  );
}

function indexesOf(values: readonly Value[], presets: readonly unknown[]): number[] {
  return values.flatMap(({ value }, index) => (presets.includes(value) ? [index] : []));
}

function missedBound(amount: number, least?: number | null, most?: number | null): string {
  if (typeof least === 'number' && amount < least) return `at least ${least}`;

  return typeof most === 'number' && amount > most ? `at most ${most}` : '';
}

function checkNumber(
  { type, minimum, maximum }: NumberPropertySchema & { type: string },
  text: string,
): string | undefined {
  const amount = Number(text);
  if (!Number.isFinite(amount)) return 'Enter a number.';
  if (type === 'integer' && !Number.isInteger(amount)) return 'Enter a whole number.';

  const bound = missedBound(amount, minimum, maximum);

  return bound ? `Enter ${bound}.` : undefined;
}

function checkText(field: StringPropertySchema, text: string): string | undefined {
  const { minLength, maxLength, format, pattern } = field;

  const bound = missedBound(Array.from(text).length, minLength, maxLength);
  if (bound) return `Enter ${bound} characters.`;
  if (format && !FORMATS[format].safeParse(text).success) return `Enter a valid ${format}.`;

  return pattern && !matches(pattern, text) ? `It must match ${label(pattern)}` : undefined;
}

/** A pattern can backtrack for hours, and only a script's timeout can interrupt it. */
function matches(pattern: string, text: string): boolean {
  const timeout = CLIENT_LIMITS.formPatternSeconds * 1000;
  const test = (): boolean => new RegExp(pattern, 'u').test(text);

  try {
    return runInNewContext('test()', { test }, { timeout }) === true;
  } catch {
    // A pattern that is too slow, or in another dialect, is left for the agent to check.
    return true;
  }
}
