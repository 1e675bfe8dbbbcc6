import type { ContentPart } from '../../../domain/base/events/messages.js';
import { objectOf, parseShallowJson } from '../../../domain/base/text/json.js';
import type { ModelBlock, ModelMessage } from '../../../ports/model.js';
import { familyOf, thinkingBudget } from '../catalogue/families.js';
import { joinNeighbours, liftToolImages, textOf } from './content.js';
import { GoogleReader } from './google-reader.js';
import type { Wire, WireCall } from './wire.js';

interface Content {
  readonly role: 'user' | 'model';
  readonly parts: object[];
}

/** Google's stand-in for the signature of a call that another model made. */
const UNSIGNED = 'skip_thought_signature_validator';

/** Google's Gemini API. */
export const google: Wire = {
  path: ({ name }) =>
    `/models/${encodeURIComponent(name.replace(/^models\//, ''))}:streamGenerateContent?alt=sse`,
  reader: (reply) => new GoogleReader(reply),

  body(call) {
    const { request, provider, name } = call;
    const family = familyOf(name);
    const demandsSignatures = family.efforts !== undefined && !family.thinksByBudget;
    const functionDeclarations = request.tools.map(({ name, description, parameters }) => ({
      name,
      description,
      parametersJsonSchema: parameters,
    }));

    return {
      generationConfig: {
        maxOutputTokens: request.maxOutputTokens ?? provider.models[name]?.maxOutputTokens,
        thinkingConfig: thinkingOf(call),
      },
      serviceTier: request.serviceTier,
      tools: functionDeclarations.length > 0 ? [{ functionDeclarations }] : undefined,
      systemInstruction: request.system ? { parts: [{ text: request.system }] } : undefined,
      contents: contentsOf(joinNeighbours(liftToolImages(request.messages)), demandsSignatures),
    };
  },
};

function thinkingOf({ request, name, info }: WireCall): object | undefined {
  const effort = request.reasoningEffort;
  if (!effort) return info.reasoningEfforts.length > 0 ? { includeThoughts: true } : undefined;

  return familyOf(name).thinksByBudget
    ? { includeThoughts: true, thinkingBudget: thinkingBudget(effort) }
    : { includeThoughts: true, thinkingLevel: effort.toUpperCase() };
}

function contentsOf(messages: readonly ModelMessage[], demandsSignatures: boolean): Content[] {
  const contents: Content[] = [];
  /** Only some models give their calls an id, and only those take one back. */
  const ownIds = new Map<string, unknown>();

  for (const [index, message] of messages.entries()) {
    if (message.role === 'user') {
      contents.push({ role: 'user', parts: message.content.map(userPart) });
    } else if (message.role === 'assistant') {
      const calls = message.blocks.filter((block) => block.type === 'tool_call');
      const parts = message.blocks.flatMap((block) =>
        modelPart(block, demandsSignatures && block === calls[0]),
      );

      for (const call of calls) ownIds.set(call.id, objectOf(call.opaque).id);
      if (parts.length > 0) contents.push({ role: 'model', parts });
    } else {
      const response = { [message.failed ? 'error' : 'output']: textOf(message.content) };
      const id = ownIds.get(message.callId);

      // The results of one step travel together.
      if (messages[index - 1]?.role !== 'tool') contents.push({ role: 'user', parts: [] });
      contents.at(-1)?.parts.push({ functionResponse: { id, name: message.name, response } });
    }
  }

  return contents;
}

function userPart(part: ContentPart): object {
  return part.type === 'text'
    ? { text: part.text }
    : { inlineData: { mimeType: part.mimeType, data: part.data } };
}

function modelPart(block: ModelBlock, needsSignature: boolean): object[] {
  const { id, thoughtSignature = needsSignature ? UNSIGNED : undefined } = objectOf(block.opaque);

  if (block.type === 'tool_call') {
    const args = objectOf(parseShallowJson(block.arguments));

    return [{ functionCall: { id, name: block.name, args }, thoughtSignature }];
  }

  if (block.type === 'text') return [{ text: block.text, thoughtSignature }];
  if (!thoughtSignature) return [];

  return [{ text: block.text, thought: block.text ? true : undefined, thoughtSignature }];
}
