import * as z from 'zod';
import { oneLine } from '../../base/text/cut.js';
import { defineTool, type Tool } from '../../tools/tool.js';

const input = z.object({ to: z.string().min(1), text: z.string().min(1) });

export function sendMessageTool(send: (to: string, text: string) => Promise<void>): Tool {
  return defineTool({
    name: 'send_message',
    description:
      'Send a message to a subagent by its name, or to "parent". A finished subagent starts again.',
    kind: 'other',
    input,
    serves: 'delegate',
    // A subagent is handed it apart from the other built-in tools.
    worksIn: ({ absentTools }) => !absentTools?.includes('send_message'),

    describe: ({ to }) => ({ title: `Message ${oneLine(to, 40)}` }),

    async run({ to, text }) {
      await send(to, text);

      return { content: `Delivered to "${to}".`, display: [{ type: 'markdown', text }] };
    },
  });
}
