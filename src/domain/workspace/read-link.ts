import { abortable, reasonOf } from '../base/async.js';
import type { ContentPart } from '../base/events/messages.js';
import { Failure, messageOf } from '../base/failure.js';
import type { Limits } from '../base/limits.js';
import { parseFileUri } from './file-uri.js';
import { viewFile, type FileWorkspace } from './view-file.js';

type LinkReading = { readonly content: ContentPart } | { readonly note: string };

/** Reads what a prompt links to. What cannot be read becomes a note, unless it is no file at all. */
export async function readLink(
  link: { readonly uri: string; readonly name: string },
  workspace: FileWorkspace,
  limits: Limits,
  signal: AbortSignal,
): Promise<LinkReading> {
  const view = parseFileUri(link.uri, workspace.cwd);
  if (!view) return { note: 'This is not a local file, so it was not read.' };

  const kind = await workspace.disk?.kindOf(view.path);

  if (kind === 'folder') return { note: `${view.path} is a folder, so it was not read.` };

  if (kind === 'other') {
    throw new Failure(
      'resource_not_file',
      `${view.path} is a FIFO, socket or device, not a regular file (resource_not_file). Remove the link and send the prompt again.`,
    );
  }

  try {
    const { content } = await abortable(viewFile(view, workspace, limits, signal), signal);

    return { content };
  } catch (error) {
    if (signal.aborted) throw reasonOf(signal);

    return { note: `It was not read. ${messageOf(error)}` };
  }
}
