import * as z from 'zod';
import { defineTool } from './tool.js';

const entry = z.object({
  content: z.string(),
  status: z.enum(['pending', 'in_progress', 'completed']),
});

export const updatePlanTool = defineTool({
  name: 'update_plan',
  description: 'Show the user your checklist for work of several steps. Send all of it each time.',
  kind: 'think',
  input: z.object({ entries: z.array(entry).max(200) }),

  describe: () => ({ title: 'Update the plan' }),

  async run({ entries }, { recorder }) {
    const done = entries.filter(({ status }) => status === 'completed').length;

    await recorder.record([{ type: 'plan_updated', entries }]);

    return { content: `${done} of ${entries.length} steps are done.` };
  },
});
