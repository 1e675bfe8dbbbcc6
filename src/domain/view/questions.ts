import type { FormReply } from '../../ports/dialog.js';
import {
  type FieldValue,
  fits,
  type PermissionOption,
  type QuestionField,
} from '../base/events/interactions.js';
import { Failure } from '../base/failure.js';
import { oneLine } from '../base/text/cut.js';

/** Shows one step. Resolves to one of the offered ids, or undefined if it was dismissed. */
export type Choose = (
  title: string,
  text: string,
  options: readonly PermissionOption[],
) => Promise<string | undefined>;

interface Choice {
  readonly label: string;
  readonly value: string | boolean;
}

type Step = { readonly value: FieldValue } | 'skipped' | 'dismissed';

/** Editors give a title one line. */
const TITLE_CHARACTERS = 80;

const ACCEPT: PermissionOption = { id: 'accept', label: 'Accept', kind: 'allow_once' };
const DONE: PermissionOption = { id: 'done', label: 'Done', kind: 'allow_once' };
const DECLINE: PermissionOption = { id: 'decline', label: 'Decline', kind: 'reject_once' };
const SKIP: PermissionOption = { id: 'skip', label: 'Skip', kind: 'reject_once' };

/** Some editors hide the labels and keep the last option of each kind, so that one picks nothing. */
const NONE: PermissionOption = { id: 'none', label: 'None of these', kind: 'allow_once' };

const YES_OR_NO: readonly Choice[] = [
  { label: 'Yes', value: true },
  { label: 'No', value: false },
];

function choicesOf(field: QuestionField): readonly Choice[] {
  return field.type === 'boolean' ? YES_OR_NO : (field.options ?? []);
}

function hasChoices(field: QuestionField): boolean {
  return choicesOf(field).length > 0;
}

/** Free text cannot be chosen from a list, so a form that depends on it cannot be put as choices. */
export function needsTyping(fields: readonly QuestionField[]): boolean {
  const typed = fields.filter((field) => !hasChoices(field));

  return typed.some((field) => field.required || typed.length === fields.length);
}

/** Puts a question to an editor without forms, as one permission choice after another. */
export async function askByChoices(
  message: string,
  fields: readonly QuestionField[],
  choose: Choose,
): Promise<FormReply> {
  if (fields.length === 0) return confirm(message, choose);

  const values = new Map<string, FieldValue>();

  for (const field of fields.filter(hasChoices)) {
    const step = await askField(message, field, choose);

    if (step === 'dismissed') return { type: 'cancelled' };
    if (step !== 'skipped') values.set(field.key, step.value);
    else if (field.required) return { type: 'declined' };
  }

  return { type: 'answered', values: Object.fromEntries(values) };
}

async function confirm(message: string, choose: Choose): Promise<FormReply> {
  const id = await show(message, [message], [ACCEPT, DECLINE], choose);
  if (id === undefined) return { type: 'cancelled' };

  return id === ACCEPT.id ? { type: 'answered', values: {} } : { type: 'declined' };
}

/** A field that takes several values is shown again, without those picked, until it is done. */
async function askField(message: string, field: QuestionField, choose: Choose): Promise<Step> {
  const remaining = new Map(choicesOf(field).map((choice, index) => [`choice_${index}`, choice]));
  const refusal = field.required ? DECLINE : SKIP;
  const picked: Choice[] = [];

  while (remaining.size > 0) {
    const offered = [...remaining].map(([id, { label }]): PermissionOption => ({
      id,
      label,
      kind: 'allow_once',
    }));
    const ways = picked.length > 0 ? [DONE, refusal] : [NONE, refusal];
    const paragraphs = [message, field.title, field.description ?? '', progressOf(field, picked)];
    const id = await show(field.title, paragraphs, [...offered, ...ways], choose);

    if (id === undefined) return 'dismissed';
    if (id === DONE.id) break;

    const choice = remaining.get(id);
    if (!choice) return 'skipped';
    if (field.type !== 'choices') return { value: choice.value };

    picked.push(choice);
    remaining.delete(id);
  }

  return { value: picked.map(({ value }) => String(value)) };
}

function progressOf(field: QuestionField, picked: readonly Choice[]): string {
  if (picked.length > 0) return `Picked so far: ${picked.map(({ label }) => label).join(', ')}`;

  return field.type === 'choices' ? 'Pick one at a time. You can add more afterwards.' : '';
}

/** Says each thing once, so the text leaves out what the title holds whole. */
function show(
  heading: string,
  paragraphs: readonly string[],
  options: readonly PermissionOption[],
  choose: Choose,
): Promise<string | undefined> {
  const title = oneLine(heading, TITLE_CHARACTERS);
  const rest = new Set(paragraphs.filter((paragraph) => paragraph !== '' && paragraph !== title));

  return choose(title, [...rest].join('\n\n'), options);
}

/** The values of the fields that were asked. Throws if one does not fit, or is missing. */
export function checkValues(
  fields: readonly QuestionField[],
  values: Readonly<Record<string, FieldValue>>,
  isOpen: boolean,
): Record<string, FieldValue> {
  const given = new Map(Object.entries(values));
  const checked = new Map<string, FieldValue>();

  for (const field of fields) {
    const value = given.get(field.key);

    if (value === undefined ? field.required : !fits(field, value, isOpen)) {
      const fault = value === undefined ? 'is missing' : 'does not fit the question';

      throw new Failure(
        'invalid_input',
        `The answer to "${oneLine(field.title, TITLE_CHARACTERS)}" ${fault}.`,
      );
    }

    if (value !== undefined) {
      checked.set(field.key, Array.isArray(value) ? [...new Set(value)] : value);
    }
  }

  return Object.fromEntries(checked);
}
