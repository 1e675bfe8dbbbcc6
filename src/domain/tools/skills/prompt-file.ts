type PromptKind = 'command' | 'skill';

/** A Markdown command or a skill. */
export interface PromptFile {
  readonly kind: PromptKind;
  readonly name: string;
  readonly description: string;
  readonly hint?: string;
  readonly body: string;
  readonly path: string;
  /** Whether the model may pick it by itself. */
  readonly isForModel: boolean;
}

/** A folder that may hold commands or skills. */
export interface PromptFolder {
  readonly kind: PromptKind;
  readonly folder: string;
  /** The repository that its files must stay within. Absent for the user's own. */
  readonly repository?: string;
}

/** The prompt that a slash command stands for. The arguments are never interpreted. */
export function expandPrompt({ body }: PromptFile, args: string): string {
  const pieces = body.split('$ARGUMENTS');

  return pieces.length > 1 || args === '' ? pieces.join(args) : `${body}\n\n${args}`;
}
