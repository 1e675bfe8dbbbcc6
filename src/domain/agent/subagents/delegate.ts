import * as z from 'zod';
import { endedWell } from '../../base/failure.js';
import { oneLine } from '../../base/text/cut.js';
import { defineTool, type Tool } from '../../tools/tool.js';
import type { Caller } from '../agent-run.js';
import type { Subagents } from './subagents.js';
import { describeEnd, GENERAL } from './wording.js';

const input = z.object({
  task: z.string().min(1),
  name: z.string().optional(),
  background: z.boolean().optional(),
  agent: z.string().optional().describe('"explore" only reads'),
});

export function delegateTool(subagents: Subagents, caller: Caller): Tool {
  return defineTool({
    name: 'delegate',
    description:
      'Give a self-contained task to a subagent, which has your tools but none of your context, and get its report. Several calls run side by side. With background, go on working: the report arrives later.',
    kind: 'think',
    parallel: true,
    input,

    describe: ({ task, agent, name = agent }) => ({
      title: oneLine(`Subagent${name ? ` ${name}` : ''}: ${task}`, 100),
    }),

    action: ({ task, name, background, agent = GENERAL }, { callId, signal }) => ({
      accesses: [{ type: 'internal' }],

      async run() {
        const assignment = { task, name: oneLine(name ?? '', 40) || undefined, agent, callId };

        if (background) {
          const started = await subagents.runInBackground(assignment, { ...caller, signal });

          return {
            content: `Subagent "${started}" is working in the background. Its report will reach you by itself; do not wait or poll for it.`,
            display: [{ type: 'markdown', text: 'Started in the background.' }],
          };
        }

        const end = await subagents.runInForeground(assignment, { ...caller, signal });
        const failed = !endedWell(end.outcome);
        const content = describeEnd(end);

        return {
          content,
          failed,
          display: [{ type: 'markdown', text: failed ? content : end.text }],
        };
      },
    }),
  });
}
