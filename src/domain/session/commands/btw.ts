import type { ModelBlock, ModelMessage } from '../../../ports/model.js';
import { abortable } from '../../base/async.js';
import type { SessionEvent } from '../../base/events/session-event.js';
import { isFailure } from '../../base/failure.js';
import { partContent } from '../../model/context/conversation.js';
import { noteText, textPart } from '../../model/context/items.js';
import { askOnTheSide, type ModelDependencies } from '../../model/model-call.js';
import { type ActionCommand, buildSideRequest, type CommandContext } from './command.js';

function asText(block: ModelBlock): ModelBlock[] {
  if (block.type === 'thought') return [];

  const text =
    block.type === 'tool_call' ? `[Called ${block.name}: ${block.arguments}]` : block.text;

  return [{ type: 'text', text }];
}

/** Tells calls and results as text, since some providers refuse them when no tool is offered. */
function withoutTools(message: ModelMessage): ModelMessage {
  if (message.role === 'user') return message;

  if (message.role === 'assistant') {
    return { role: 'assistant', blocks: message.blocks.flatMap(asText) };
  }

  const label = `[${message.failed ? 'Failure' : 'Result'} of ${message.name}]`;

  return { role: 'user', content: [textPart(label), ...message.content] };
}

const PREFACE =
  'The user asks something on the side. Answer it from what you know so far. You have no tools now, and the main work goes on without this answer.';

/** The later half of a history, starting with a user message. */
function laterHalf(history: readonly ModelMessage[]): ModelMessage[] {
  const start = history.findIndex(
    (message, index) => index >= history.length / 2 && message.role === 'user',
  );

  return start < 0 ? [] : history.slice(start);
}

interface BtwDependencies extends Pick<ModelDependencies, 'clock' | 'limits' | 'redactor'> {
  /** What a turn would tell the model first, such as the project's instructions. It is not stored. */
  readonly untold: (context: CommandContext) => Promise<readonly SessionEvent[]>;
}

export function btwCommand(dependencies: BtwDependencies): ActionCommand {
  return {
    name: 'btw',
    description: 'Ask a side question that stays out of the conversation',
    hint: 'question',

    async run(args, context) {
      const text = args.trim().toWellFormed();
      if (text === '') return 'Add a question, as in `/btw what does this error mean?`';

      context.conversation.requireOpen();

      const untold = await abortable(dependencies.untold(context), context.signal);
      const notes = untold.flatMap((event) =>
        event.type === 'context_note' && event.text ? event.text : [],
      );
      const told = [...notes, PREFACE].map((note) => textPart(noteText(note.toWellFormed())));
      const attached = context.attachments.flatMap(partContent);
      const content = [...told, textPart(text), ...attached];
      const { request, info } = await buildSideRequest(context, content);
      const prompt = untold.find((event) => event.type === 'system_prompt');
      const system = prompt?.text.toWellFormed() ?? request.system;
      const work = { ...context, mayRetry: () => true };
      let history = request.messages.slice(0, -1).map(withoutTools);

      for (;;) {
        const messages = [...history, ...request.messages.slice(-1)];

        try {
          return await askOnTheSide(dependencies, work, { ...request, system, messages }, info);
        } catch (error) {
          if (!isFailure(error, 'context_overflow') || history.length === 0) throw error;

          history = laterHalf(history);
        }
      }
    },
  };
}
