import type { FormReply } from '../../ports/dialog.js';
import type { FieldValue, PermissionOption, QuestionField } from '../events/interactions.js';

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

const ACCEPT: PermissionOption = { id: 'accept', label: 'Accept', kind: 'allow_once' };
const DONE: PermissionOption = { id: 'done', label: 'Done', kind: 'allow_once' };
const DECLINE: PermissionOption = { id: 'decline', label: 'Decline', kind: 'reject_once' };
const SKIP: PermissionOption = { id: 'skip', label: 'Skip', kind: 'reject_once' };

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
  const id = await choose(message, message, [ACCEPT, DECLINE]);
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
    const ways = picked.length > 0 ? [DONE, refusal] : [refusal];
    const id = await choose(field.title, describe(message, field, picked), [...offered, ...ways]);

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

function describe(message: string, field: QuestionField, picked: readonly Choice[]): string {
  const paragraphs = new Set([message, field.title, field.description ?? '']);

  if (picked.length > 0) {
    paragraphs.add(`Picked so far: ${picked.map(({ label }) => label).join(', ')}`);
  } else if (field.type === 'choices') {
    paragraphs.add('Pick one at a time. You can add more afterwards.');
  }

  paragraphs.delete('');

  return [...paragraphs].join('\n\n');
}
