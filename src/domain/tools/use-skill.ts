import * as z from 'zod';
import type { LocalDiskPort } from '../../ports/local-disk.js';
import { Failure } from '../base/failure.js';
import { oneLine } from '../base/text/cut.js';
import { isPartOfSkill } from '../permissions/skill-files.js';
import { isInside, parentOf, resolvePath } from '../workspace/paths.js';
import { searchByWords } from './skills/catalogue.js';
import { expandPrompt, type PromptFile } from './skills/prompt-file.js';
import { defineTool, type Tool, type ToolContext } from './tool.js';

export function skillInstructions(skill: PromptFile, args?: string): string {
  const { name, path } = skill;
  const body = expandPrompt(skill, args);

  return `Follow the skill "${name}". Its relative paths start at ${parentOf(path)}.\n\n${body}`;
}

/** The name of the skill, if `skillInstructions` made this text. */
export function skillNamedIn(text: string): string | undefined {
  return /^Follow the skill "(.+?)"\. Its relative paths /.exec(text)?.[1];
}

async function readFurtherFile(
  disk: LocalDiskPort,
  skill: PromptFile,
  file: string,
  { fileRules, limits }: ToolContext,
): Promise<string> {
  const folder = parentOf(skill.path);
  const path = resolvePath(folder, file);
  const real = await disk.realPath(path);

  // Of a project's skill only SKILL.md has been checked, and its folder may be a link that leads out.
  const isChecked = skill.isUsers || isInside(parentOf(await disk.realPath(skill.path)), real);

  if (!isChecked || !(await isPartOfSkill(disk, folder, path, real))) {
    throw new Failure('permission_denied', `${file} lies outside the skill. Use read_file for it.`);
  }

  const isHidden = await fileRules.hiddenBelow(folder);

  if (isHidden(path) || isHidden(real)) {
    throw new Failure('permission_denied', `A deny rule hides ${file}.`);
  }

  if ((await disk.kindOf(real)) === 'folder') {
    return (await disk.list(real)).filter((name) => !isHidden(resolvePath(path, name))).join('\n');
  }

  const isSecret = await fileRules.secretsBelow(folder);

  if (isSecret?.(path) || isSecret?.(real)) {
    throw new Failure(
      'permission_denied',
      `${file} may hold secrets. If you need it, use read_file on ${path}, which asks the user.`,
    );
  }

  const document = await disk.readDocument(real, limits.promptFileBytes);

  if (!document || document.text.includes('\0')) {
    throw new Failure(
      'invalid_input',
      `The skill has no text file ${file}. Name "." to list its files.`,
    );
  }

  return document.truncated
    ? `${document.text}\n[Cut short. Read ${path} for the rest.]`
    : document.text;
}

const input = z.object({
  name: z.string().min(1),
  file: z.string().optional().describe("A path within the skill's folder"),
});

/** `readSkills` reads them afresh, so that an edited skill counts at once. */
export function useSkillTool(
  disk: LocalDiskPort,
  readSkills: () => Promise<readonly PromptFile[]>,
): Tool {
  return defineTool({
    name: 'use_skill',
    description: "Read a skill's instructions, or a further file that they mention.",
    kind: 'read',
    parallel: true,
    input,

    describe: ({ name, file }) => ({
      title: oneLine(file ? `Read ${file} of the skill ${name}` : `Use the skill ${name}`, 200),
    }),

    async run({ name, file }, context) {
      const skills = await readSkills();
      const skill = skills.find((each) => each.name === name);

      if (!skill) return { content: searchByWords(skills, name, 'skill'), failed: true };

      return {
        content: file
          ? await readFurtherFile(disk, skill, file, context)
          : skillInstructions(skill),
      };
    },
  });
}
