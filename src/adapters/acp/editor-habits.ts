/** What an editor does that its capabilities do not say. */
export interface EditorHabits {
  /** Of a request without a diff, it shows only the title and its options' kinds. */
  readonly showsOnlyTitles?: boolean;
  /** It shows no card's content, and joins neighbouring messages. */
  readonly hasPlainChat?: boolean;
  /** It reads the disk but writes over the buffer, so its file methods lose unsaved text. */
  readonly losesUnsavedText?: boolean;
  /** It drops the updates and requests that arrive while none of its prompts is open. */
  readonly listensOnlyInPrompts?: boolean;
  /** It tries the first sign-in method unasked, and shows only a prompt's errors as text. */
  readonly cannotSignIn?: boolean;
}

/** By `clientInfo.name`. Nothing else in Berth depends on an editor's name. */
const HABITS = new Map<string, EditorHabits>([
  [
    'CodeCompanion.nvim',
    {
      showsOnlyTitles: true,
      hasPlainChat: true,
      losesUnsavedText: true,
      listensOnlyInPrompts: true,
      cannotSignIn: true,
    },
  ],
]);

export function habitsOf(editor?: { readonly name: string } | null): EditorHabits {
  return HABITS.get(editor?.name ?? '') ?? {};
}
