import { hang, label, type Look } from '../view/layout.js';
import type { CommandHint } from './chat-console.js';

const KEYS: readonly CommandHint[] = [
  { name: 'Enter', description: 'Send; during a turn, steer it' },
  { name: 'Alt-Enter', description: 'Start another line; so does \\ before Enter' },
  { name: 'Tab', description: 'Complete a /command or an @file' },
  { name: 'Shift-Tab', description: 'Go to the next mode' },
  { name: 'Up, Down', description: 'Recall earlier prompts' },
  { name: 'Ctrl-C, Esc', description: 'Stop the turn' },
  { name: 'Ctrl-D', description: 'Leave the chat' },
];

const NAME_COLUMNS = 12;

export function renderHelp(
  commands: readonly CommandHint[],
  hasKeys: boolean,
  { width, paint }: Look,
): string[] {
  const section = (title: string, entries: readonly CommandHint[], prefix = ''): string[] => [
    paint('bold', title),
    ...entries.flatMap(({ name, description }) => {
      const term = paint('cyan', label(prefix + name).padEnd(NAME_COLUMNS));

      return width < NAME_COLUMNS * 3
        ? hang('', `${term}\n${label(description)}`, width)
        : hang(`  ${term} `, label(description), width);
    }),
  ];

  return [
    ...section('Commands', commands, '/'),
    ...(hasKeys ? ['', ...section('Keys', KEYS)] : []),
  ];
}
