import type { ClockPort } from '../../ports/clock.js';
import type { FileSystemPort } from '../../ports/file-system.js';
import type { LocalDiskPort } from '../../ports/local-disk.js';
import type { EditorServices } from '../../ports/runtime.js';
import type { Limits } from '../limits/index.js';
import { EditorFiles } from './editor-files.js';

export interface FileChoices {
  readonly editor: EditorServices['files'];
  readonly local: FileSystemPort;
  readonly disk?: LocalDiskPort;
  readonly clock: ClockPort;
  readonly limits: Limits;
}

/** A session's files. What the editor declares goes to it, and never to the disk instead. */
export function chooseFiles({ editor, ...rest }: FileChoices): FileSystemPort {
  return editor?.reads || editor?.writes ? new EditorFiles({ editor, ...rest }) : rest.local;
}
