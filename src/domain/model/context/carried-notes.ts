// Instructions that came in the course of the work, and what a compaction keeps of them.
import type { NoteItem } from '../../base/events/saved-state.js';
import { head } from '../../base/text/cut.js';
import { skillNamedIn } from '../../tools/use-skill.js';
import { type Item, textOf } from './items.js';

/** Starts the topic of a subfolder's instructions, or of a rule for some files. The path follows. */
export const FILE_TOPIC = 'file:';
const SKILL_TOPIC = 'skill:';

const STILL_HOLDS =
  'This skill was taken up earlier. It still holds for the work that it covers. Do not repeat steps that are done.';
const CUT = '[Cut short. Read the skill again if you need the rest.]';

/** A skill is cut to no less than this, which names it and its folder. */
const SHORTEST_SKILL = 500;
const MOST_SKILLS = 10;

/** Such notes add up, so unlike others they outlast a compaction only if it carries them. */
export function needsCarrying(item: Item): item is NoteItem & { topic: string } {
  const { topic = '' } = item.kind === 'note' ? item : {};

  return topic.startsWith(FILE_TOPIC) || topic.startsWith(SKILL_TOPIC);
}

/** What the user's slash commands or the model's calls for skills gave. */
function skillTexts(item: Item): string[] {
  if (item.kind === 'input') return item.content.map((part) => textOf([part]));
  if (item.kind !== 'reply') return [];

  return item.blocks.flatMap((block) =>
    block.type === 'tool_call' && block.name === 'use_skill'
      ? textOf(item.results.get(block.callId)?.content ?? [])
      : [],
  );
}

function notesIn(item: Item): NoteItem[] {
  if (needsCarrying(item)) return [item];

  return skillTexts(item).flatMap((text): NoteItem[] => {
    const name = skillNamedIn(text);
    if (name === undefined) return [];

    return [
      { kind: 'note', seq: item.seq, topic: SKILL_TOPIC + name, text: `${STILL_HOLDS}\n\n${text}` },
    ];
  });
}

/**
 * What to keep of those before `keepFromSeq`, the latest first served. A skill that does not fit
 * is cut. A file that does not is left out, and comes again when it is next needed.
 */
export function carriedNotes(
  items: readonly Item[],
  keepFromSeq: number,
  room: number,
): NoteItem[] {
  const latest = new Map(items.flatMap(notesIn).map((note) => [note.topic, note]));
  const older = [...latest.values()].filter(({ seq }) => seq < keepFromSeq);
  const carried: NoteItem[] = [];
  let left = room;
  let skills = 0;

  for (const note of older.sort((a, b) => a.seq - b.seq).reverse()) {
    const isSkill = note.topic?.startsWith(SKILL_TOPIC) === true;
    if (isSkill ? (skills += 1) > MOST_SKILLS : note.text.length > left) continue;

    const most = Math.max(left, SHORTEST_SKILL);
    const text =
      note.text.length > most ? `${head(note.text, most - CUT.length - 1)}\n${CUT}` : note.text;

    left -= text.length;
    carried.unshift({ ...note, text });
  }

  return carried;
}
