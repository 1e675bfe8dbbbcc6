import { FakeClock } from '../../src/adapters/memory/fake-clock.js';
import { MemoryDisk } from '../../src/adapters/memory/memory-disk.js';
import { MemoryFileLocks } from '../../src/adapters/memory/memory-file-locks.js';
import { MemoryFileSystem } from '../../src/adapters/memory/memory-file-system.js';
import { MemoryTree, type FileContent } from '../../src/adapters/memory/memory-tree.js';
import { Checkpoints } from '../../src/domain/agent/checkpoints.js';
import { History } from '../../src/domain/agent/history.js';
import { SessionState } from '../../src/domain/agent/session-state.js';
import type { Passage } from '../../src/domain/base/events/file-change.js';
import { DEFAULT_LIMITS } from '../../src/domain/base/limits.js';
import { Redactor } from '../../src/domain/base/text/redactor.js';
import type { CommandContext } from '../../src/domain/session/commands/command.js';
import { redo, undo } from '../../src/domain/session/going-back/undo.js';
import { editFileTool } from '../../src/domain/tools/edit-file.js';
import { readFileTool } from '../../src/domain/tools/read-file.js';
import type { Tool } from '../../src/domain/tools/tool.js';
import { writeFileTool } from '../../src/domain/tools/write-file.js';
import { chooseFiles } from '../../src/domain/workspace/editor-files.js';
import type { Workspace } from '../../src/domain/workspace/workspace.js';
import type { FileSystemPort } from '../../src/ports/file-system.js';
import type { LocalDiskPort } from '../../src/ports/local-disk.js';
import { allowEverything, callTool, PROVIDER_KEY } from './call-tool.js';
import { memoryDecoder } from './memory-decoder.js';
import { Recording } from './recording.js';

/** The file tools and commands over one workspace and one transcript. */
export class FileFixture {
  readonly workspace: Workspace;
  readonly recorder = new Recording();
  readonly controller = new AbortController();
  readonly limits = { ...DEFAULT_LIMITS };
  readonly redactor = new Redactor([PROVIDER_KEY]);
  readonly encodings = new Map<string, string>();
  readonly passages: Passage[] = [];
  readonly permissions = allowEverything();

  constructor(
    cwd: string,
    files: FileSystemPort,
    disk?: LocalDiskPort,
    readonly clock = new FakeClock(),
  ) {
    const [decoder, locks] = [memoryDecoder(this.limits), new MemoryFileLocks()];

    this.workspace = { cwd, roots: [cwd], files, disk, decoder, locks } as Workspace;
  }

  async call(tool: Tool, input: unknown) {
    const { workspace, recorder, limits, permissions, clock, redactor, encodings } = this;
    const parts = { workspace, recorder, limits, permissions, clock, redactor, encodings };
    const { signal } = this.controller;
    const result = await callTool(tool, input, { ...parts, signal, passages: () => this.passages });

    if (result.seen) this.passages.push(result.seen);
    if (result.named) this.encodings.set(result.named.path, result.named.encoding);

    return result;
  }

  async read(path: string, rest = {}) {
    return (await this.call(readFileTool, { path, ...rest })).content;
  }

  write(path: string, content: string) {
    return this.call(writeFileTool, { path, content });
  }

  /** Reads the file first, if there is one, as a model must. */
  async rewrite(path: string, content: string) {
    await this.read(path).catch(() => {});

    return this.write(path, content);
  }

  edit(path: string, old_text: string, new_text: string, replace_all?: boolean) {
    return this.call(editFileTool, { path, old_text, new_text, replace_all });
  }

  nextTurn() {
    return this.recorder.record([{ type: 'turn_started', turnId: 'turn' }]);
  }

  undo = () => this.enter(undo);
  redo = () => this.enter(redo);

  private async enter(command: typeof redo) {
    const { workspace, recorder, redactor } = this;
    const { signal } = new AbortController();
    await this.nextTurn();

    const state = new SessionState(new History(), workspace.cwd, { mode: 'yolo', model: '' });
    for (const record of recorder.stored) state.apply(record);

    const context = { workspace, recorder, redactor, signal, history: state.history };

    return command('', context as unknown as CommandContext, {
      state,
      checkpoints: new Checkpoints(),
    });
  }
}

function treeOf(files: Record<string, FileContent>) {
  const tree = new MemoryTree().addFolder('/w');
  for (const [name, content] of Object.entries(files)) tree.addFile(`/w/${name}`, content);

  return tree;
}

/** A workspace at `/w` with these files on its disk, and no editor. */
export function memoryFixture(files: Record<string, FileContent> = {}) {
  const tree = treeOf(files);
  const fixture = new FileFixture('/w', new MemoryFileSystem(tree), new MemoryDisk(tree));

  return Object.assign(fixture, { tree, content: (name: string) => tree.content(`/w/${name}`) });
}

/** The same with an editor whose buffers never reach the disk. */
export function bufferFixture(
  files: Record<string, FileContent>,
  open: Record<string, string>,
  { reads = true, writes = true, hasDisk = true } = {},
) {
  const tree = treeOf(files);
  const buffers = new Map(Object.entries(open).map(([name, text]) => [`/w/${name}`, text]));
  const written: string[] = [];

  const port: FileSystemPort = {
    read: async (path) => buffers.get(path),
    write: async (path, text) => void (buffers.set(path, text), written.push(text)),
  };

  const clock = new FakeClock();
  const disk = hasDisk ? new MemoryDisk(tree) : undefined;
  const local = new MemoryFileSystem(tree);
  const editor = { port, reads, writes };
  const chosen = chooseFiles({ editor, local, disk, clock, limits: DEFAULT_LIMITS });

  return Object.assign(new FileFixture('/w', chosen, disk, clock), {
    tree,
    buffers,
    written,
    port,
  });
}
