import * as z from 'zod';
import { ContentPart } from '../../domain/base/events/messages.js';
import { Failure, messageOf } from '../../domain/base/failure.js';
import type { Access } from '../../domain/permissions/access.js';
import { reading } from '../../domain/tools/file-calls.js';
import * as core from '../../domain/tools/tool.js';
import { writing, WrittenFile } from '../../domain/tools/write-file.js';
import { resolvePath } from '../../domain/workspace/paths.js';
import type { InputSchema, Tool, ToolContext } from './extensions.js';
import { Accesses, checkOptions, ToolSchema } from './option-schemas.js';

const Output = z.union([z.string(), z.array(ContentPart)]);

/** A call's arguments as the model gave them, and what the tool's schema made of those. */
interface Arguments {
  readonly given: unknown;
  readonly input: unknown;
}

/** Checks a tool, and infers the type of its arguments from its schema. */
export function defineTool<Input>(tool: Tool<Input>): Tool<Input> {
  checkOptions('defineTool', ToolSchema, tool);
  parametersOf(tool);

  return tool;
}

function parametersOf({ name, input }: Tool): Record<string, unknown> {
  try {
    const schema = input['~standard'].jsonSchema.input({ target: 'draft-2020-12' });
    if (schema.type !== 'object') throw new Error('It must describe an object.');

    return Object.fromEntries(Object.entries(schema).filter(([key]) => key !== '$schema'));
  } catch (cause) {
    const message = `The input of the tool ${name} cannot be offered to a model. ${messageOf(cause)}`;

    throw new Failure('invalid_input', message, { cause });
  }
}

function asZod(schema: InputSchema): z.ZodType<Arguments> {
  return z.unknown().transform((value, context) => {
    const result = schema['~standard'].validate(value);

    if ('then' in result) {
      result.catch(() => undefined);
      throw new Failure('invalid_input', "The tool's schema is asynchronous, so it cannot run.");
    }

    if (!result.issues) return { given: value, input: result.value };

    for (const { message, path = [] } of result.issues) {
      const keys = path.map((step) => (typeof step === 'object' ? step.key : step));

      context.addIssue({ code: 'custom', message, path: keys });
    }

    return z.NEVER;
  });
}

/** Plain JavaScript can return anything, and a stored call whose title is no text cannot be read. */
function titleOf(tool: Tool, input: unknown): string {
  const title: unknown = tool.title?.(input) ?? tool.name;

  return String(title);
}

function accessesOf(tool: Tool, input: unknown, cwd: string): Access[] {
  const declared = Accesses.safeParse([tool.access?.(input) ?? []].flat());
  if (!declared.success) {
    throw new Failure(
      'invalid_input',
      `access() of ${tool.name} returned no valid access, so the tool did not run.`,
    );
  }
  if (declared.data.length === 0) return [{ type: 'external' }];

  return declared.data.map((access) =>
    'path' in access ? { ...access, path: resolvePath(cwd, access.path) } : access,
  );
}

function publicContext(context: core.ToolContext): ToolContext {
  const { sessionId, workspace, signal } = context;
  let sequence = 0;

  return {
    sessionId,
    cwd: workspace.cwd,
    signal,
    print: (text: unknown) =>
      context.progress({ output: { sequence: sequence++, text: String(text) } }),

    readFile: async (given) =>
      context.perform(
        reading(given, context, async (path) => {
          const realPath = (await workspace.disk?.realPath(path)) ?? path;

          return workspace.files.read(path, signal, context.encodings.get(realPath));
        }),
      ),

    // The text is the program's, so it does not matter what the model has seen of the file.
    async writeFile(path, content) {
      checkOptions('writeFile', WrittenFile, { path, content });
      await context.perform(writing({ path, content }, context));
    },
  };
}

function actionOf(tool: Tool, { given, input }: Arguments, context: core.ToolContext): core.Action {
  return {
    accesses: accessesOf(tool, input, context.workspace.cwd),

    preview(access) {
      if (access.type === 'command' || access.type === 'fetch') return [];

      const heading = 'path' in access ? `${access.type} ${access.path}\n` : '';

      return [{ type: 'text', text: heading + JSON.stringify(given, undefined, 2) }];
    },

    async run() {
      const output = Output.safeParse(await tool.run(input, publicContext(context)));

      return output.success
        ? { content: output.data }
        : {
            content: `${tool.name} ran, but returned neither text nor content parts.`,
            failed: true,
          };
    },
  };
}

/** The embedder's tool as the core runs it: behind the permission gate, whatever its own code does. */
export function embeddedTool(tool: Tool): core.Tool {
  const { name, description, kind = 'other', parallel } = tool;

  return core.defineTool({
    name,
    description,
    kind,
    parallel,
    input: asZod(tool.input),
    parameters: parametersOf(tool),
    describe: ({ input }) => ({ title: titleOf(tool, input) }),
    action: (args, context) => actionOf(tool, args, context),
  });
}
