// Rules that match a command's text, with `*` for anything, where leading words cannot say enough.
import type { PossibleCommands } from './possible-commands.js';
import { programOf } from './programs.js';

function spaced(text: string): string {
  return text.replaceAll('|', ' | ').replace(/\s+/g, ' ').trim();
}

/** Taking each piece at its first place is enough, so nothing is tried twice. */
function fits(pattern: string, text: string): boolean {
  const [first = '', ...pieces] = pattern.split('*');
  const last = pieces.pop();
  if (last === undefined) return text === first;

  let offset = first.length;

  for (const piece of pieces) {
    const found = text.indexOf(piece, offset);
    if (found < 0) return false;

    offset = found + piece.length;
  }

  return text.startsWith(first) && text.endsWith(last) && offset + last.length <= text.length;
}

/** Whether the line, a pipeline in it or a command that it runs fits, with any further arguments. */
export function fitsLine(pattern: string, line: string, possible: PossibleCommands): boolean {
  const wanted = spaced(pattern);

  const commands = possible.commands.flatMap((words) => {
    const [program = '', ...args] = words.map(({ value }) => value);

    return [program, programOf(program)].map((name) => [name, ...args].join(' '));
  });

  return [line, ...line.split(/&&|\|\||[;\n]/), ...commands]
    .map(spaced)
    .some((text) => fits(wanted, text) || fits(`${wanted} *`, text));
}
