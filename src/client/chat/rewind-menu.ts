import { pickFrom } from '../ask/asker.js';
import { label } from '../view/layout.js';
import type { CommandContext } from './chat-commands.js';

/** A line of the list that a bare `/rewind` gives: its number, the prompt as code, and the rest. */
const LISTED = /^(\d+)\. (`+) ?(.*?) ?\2(?!`)(.*)$/gm;

const SCOPES = [
  { word: '', label: 'Files and conversation' },
  { word: ' chat', label: 'Only the conversation' },
  { word: ' files', label: 'Only the files' },
];

/** Lets the user pick from Berth's list of prompts. Resolves to the command that goes back there. */
export async function chooseRewind(context: CommandContext): Promise<string | undefined> {
  const { conversation, transcript, console, signal } = context;
  const { session } = conversation;

  // A session in which nothing was said is deleted at the end, so it is not asked.
  const listing = session.isBlank
    ? 'There is no prompt to go back to.'
    : await transcript.divert(() => session.prompt([{ type: 'text', text: '/rewind' }]));
  const items = [...listing.matchAll(LISTED)];

  if (items.length === 0) transcript.document(listing);
  else transcript.block(['']);

  const prompt = await pickFrom(
    console.asker,
    { message: 'Go back to before which prompt?', items },
    ([, , , text = '', rest = '']) => ({
      label: label(text),
      hint: label(rest.replaceAll('`', '')),
    }),
    signal,
  );
  if (!prompt) return undefined;

  const question = { message: 'What goes back?', items: SCOPES };
  const scope = await pickFrom(console.asker, question, (each) => each, signal);

  return scope && `/rewind ${prompt[1]}${scope.word}`;
}
