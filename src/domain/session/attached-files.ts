// What becomes of the files and images in a prompt before it is stored.
import type { PromptPart } from '../base/events/messages.js';
import type { Notice } from '../base/events/values.js';
import type { PermissionGate } from '../permissions/permission-gate.js';
import { decodeOnce, parseFileUri } from '../workspace/file-uri.js';
import { fitOrNote, type Fitting, scaleNote } from '../workspace/fit-images.js';
import { baseName, displayPath, isAbsolute, resolvePath } from '../workspace/paths.js';
import type { Workspace } from '../workspace/workspace.js';

export interface Screened {
  readonly parts: readonly PromptPart[];
  /** For the user, one for each part that was withheld. */
  readonly notices: readonly Notice[];
}

/** Every file that a URI may mean. Editors also send bare or unencoded paths, and their own schemes. */
export function pathsOf(uri: string, cwd: string): string[] {
  const url = URL.canParse(uri) && !isAbsolute(uri) ? new URL(uri) : undefined;
  const written = uri.replace(/^file:(?:\/\/)?/i, '').replace(/#L\d[\dL:-]*$/, '');

  const named =
    !url || url.protocol === 'file:'
      ? [parseFileUri(uri, cwd)?.path, written, decodeOnce(written)]
      : [url.protocol.startsWith('http') ? undefined : url.searchParams.get('path')];

  const paths = named.flatMap((path) => (path && !path.includes('\0') ? [path] : []));

  // An editor on Windows names files its own way, also to a Berth inside WSL.
  const mounted = paths.map((path) =>
    path.replace(/^\/([a-z]):/i, (_, drive: string) =>
      cwd.startsWith('/') ? `/mnt/${drive.toLowerCase()}` : `${drive}:`,
    ),
  );

  return [...new Set(mounted.map((path) => resolvePath(cwd, path)))];
}

/** Puts a note in the place of each attached file that a deny rule hides. */
export async function screenAttachments(
  given: readonly PromptPart[],
  workspace: Workspace,
  gate: Pick<PermissionGate, 'ruleAgainstReading'>,
): Promise<Screened> {
  const notices: Notice[] = [];

  const screen = async (part: PromptPart): Promise<PromptPart> => {
    if (part.type === 'text' || part.uri === undefined) return part;

    for (const path of pathsOf(part.uri, workspace.cwd)) {
      const rule = await gate.ruleAgainstReading(workspace, path);
      if (!rule) continue;

      const reason = `The deny rule ${rule.text} forbids reading it.`;
      const title = `${displayPath(workspace.cwd, path)} was not sent to the model.`;
      const note = `It was not read. ${reason} Go on without it, and do not look for another way to read it.`;

      notices.push({ severity: 'warning', title, description: reason });

      return { type: 'link', uri: part.uri, name: baseName(path), note };
    }

    // An image names its file only for this check.
    return part.type === 'image'
      ? { type: 'image', mimeType: part.mimeType, data: part.data }
      : part;
  };

  const parts: PromptPart[] = [];
  for (const part of given) parts.push(await screen(part));

  return { parts, notices };
}

/** Scales images down. One that cannot be gives way to a note, and the user is told. */
export async function withFittedImages(screened: Screened, fitting: Fitting): Promise<Screened> {
  const parts: PromptPart[] = [];
  const notices = [...screened.notices];

  for (const part of screened.parts) {
    const image = part.type === 'link' ? part.content : part;
    const fitted = image?.type === 'image' ? await fitOrNote(image, fitting) : undefined;

    if (!fitted) {
      parts.push(part);
    } else if ('image' in fitted) {
      const content = { type: 'image', ...fitted.image } as const;
      const rescaled = scaleNote(fitted);

      if (part.type !== 'link') parts.push(content);
      else
        parts.push({ ...part, content, note: rescaled ? (part.note ?? '') + rescaled : part.note });
    } else {
      const { uri, name } = part.type === 'link' ? part : { uri: 'image', name: 'image' };

      parts.push({ type: 'link', uri, name, note: fitted.note });
      notices.push({ severity: 'warning', title: fitted.note });
    }
  }

  return { parts, notices };
}
