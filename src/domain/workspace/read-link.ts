import { abortable, reasonOf } from '../base/async.js';
import type { PromptPart } from '../base/events/messages.js';
import { Failure, isFailure, messageOf } from '../base/failure.js';
import { parseFileUri, withPath } from './file-uri.js';
import { ambiguousName, meantPaths } from './meant-path.js';
import { viewFile } from './view-file.js';
import { viewNotebook, viewPdf } from './view-media.js';
import type { Viewer, ViewResult } from './view-page.js';

type Link = Extract<PromptPart, { type: 'link' }>;
type Mention = Extract<PromptPart, { type: 'mention' }>;

async function withContent(
  link: Link,
  viewing: Promise<ViewResult>,
  signal: AbortSignal,
): Promise<Link> {
  try {
    const { content, note } = await abortable(viewing, signal);
    if (!note) return { ...link, content };
    if (content.type === 'image') return { ...link, content, note };

    return { ...link, content: { type: 'text', text: `${content.text}\n${note}` } };
  } catch (error) {
    if (signal.aborted) throw reasonOf(signal);

    return {
      ...link,
      note: isFailure(error, 'undecodable')
        ? error.message
        : `It was not read. ${messageOf(error)}`,
    };
  }
}

/** Reads what a prompt links to. What cannot be read becomes a note, unless it is no file at all. */
export async function readLink({ pdf, ...link }: Link, viewer: Viewer): Promise<Link> {
  const { workspace, signal } = viewer;
  if (pdf !== undefined) return withContent(link, viewPdf(pdf, 'It', {}, viewer), signal);

  const view = parseFileUri(link.uri, workspace.cwd);
  if (!view) return { ...link, note: 'This is not a local file, so it was not read.' };

  const candidates = await meantPaths(view.path, workspace).catch(() => []);
  const [path = view.path] = candidates;

  if (candidates.length > 1) {
    return { ...link, note: ambiguousName(view.path, candidates, workspace.cwd).message };
  }

  const kind = await workspace.disk?.kindOf(path);

  if (kind === 'folder') {
    return { ...link, note: `${path} is a folder, so it was not read. read_file lists it.` };
  }

  if (kind === 'other') {
    throw new Failure(
      'resource_not_file',
      `${path} is a FIFO, socket or device, not a regular file (resource_not_file). Remove the link and send the prompt again.`,
    );
  }

  // The session holds the URI against its rules, so it has to name the file that was read.
  const uri = path === view.path ? link.uri : withPath(link.uri, path);

  // A selection counts the lines of the file itself.
  const viewing = viewFile({ ...view, path, isRaw: view.line !== undefined }, viewer);

  return withContent({ ...link, uri }, viewing, signal);
}

/** A notebook that the editor sent along, as its cells. A broken one stays as it is. */
export async function readNotebook(mention: Mention, viewer: Viewer): Promise<Mention> {
  try {
    return {
      ...mention,
      text: await viewNotebook(mention.text, { path: viewer.workspace.cwd }, viewer),
    };
  } catch {
    if (viewer.signal.aborted) throw reasonOf(viewer.signal);

    return mention;
  }
}
