import type { PromptPart } from '../base/events/messages.js';
import { Failure } from '../base/failure.js';
import type { Limits } from '../base/limits.js';
import { utf8Length } from '../base/text/size.js';

const UNITS = {
  promptImages: 'images',
  promptImageBytes: 'bytes of image data',
  promptCharacters: 'characters of text',
  promptTextBytes: 'bytes of text',
};

type PromptLimit = keyof typeof UNITS;

/** Adds up one prompt, and refuses it as soon as it passes a limit. */
export class PromptBudget {
  private readonly used: Record<PromptLimit, number> = {
    promptImages: 0,
    promptImageBytes: 0,
    promptCharacters: 0,
    promptTextBytes: 0,
  };

  constructor(private readonly limits: Limits) {}

  /** Checks a prompt as it arrives. What its links hold can be added later. */
  static check(parts: readonly PromptPart[], limits: Limits): PromptBudget {
    const budget = new PromptBudget(limits);
    for (const part of parts) budget.add(part);

    if (parts.every((part) => part.type === 'text' && part.text.trim() === '')) {
      throw new Failure('invalid_input', 'The prompt is empty. Type a message or attach a file.');
    }

    return budget;
  }

  add(part: PromptPart): void {
    if (part.type === 'image') {
      this.spend('promptImages', 1);
      this.spend('promptImageBytes', part.data.length);
      return;
    }

    if ('uri' in part) this.addText(part.uri);
    this.addText(part.type === 'link' ? part.name : part.text);
  }

  private addText(text: string): void {
    this.spend('promptCharacters', text.length);
    this.spend('promptTextBytes', utf8Length(text));
  }

  private spend(name: PromptLimit, amount: number): void {
    const limit = this.limits[name];

    this.used[name] += amount;
    if (this.used[name] <= limit) return;

    throw new Failure(
      'invalid_input',
      `The prompt holds more than ${limit} ${UNITS[name]} (the limit ${name}). Send less, or split it over several prompts.`,
      { data: { resource: name, limit } },
    );
  }
}
