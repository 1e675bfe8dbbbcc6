import { reasonOf } from '../../../domain/base/async.js';
import { Failure } from '../../../domain/base/failure.js';
import type { FileSystemPort } from '../../../ports/file-system.js';
import type { EditorServices } from '../../../ports/runtime.js';
import type { RunningCommand } from '../../../ports/terminal.js';
import type { Peer } from '../peer.js';
import * as protocol from '../protocol.js';
import type { Offer, Owner } from '../protocol.js';

export function offerOf({ files, terminal }: EditorServices): Offer {
  return {
    files: files && { reads: files.reads, writes: files.writes, pages: 'readPage' in files.port },
    terminal: terminal !== undefined,
  };
}

function offered<T>(service: T | undefined, what: string): T {
  if (service !== undefined) return service;

  throw new Failure('editor_gone', `The editor does not serve ${what}. Send the prompt again.`);
}

/** Lets the host use the editors' own files and terminals, for as long as the link lasts. */
export function serveEditors(peer: Peer, servicesOf: (owner: Owner) => EditorServices): void {
  serveFiles(peer, (owner) => offered(servicesOf(owner).files, 'files').port);
  serveTerminals(peer, servicesOf);
}

function serveFiles(peer: Peer, filesOf: (owner: Owner) => FileSystemPort): void {
  peer.serve(
    protocol.READ_FILE,
    async ({ owner, path }, signal) => (await filesOf(owner).read(path, signal)) ?? null,
  );

  peer.serve(protocol.READ_PAGE, async ({ owner, path, range }, signal) => {
    const page = await offered(filesOf(owner).readPage?.(path, range, signal), 'pages of files');

    return page ?? null;
  });

  peer.serve(protocol.WRITE_FILE, ({ owner, path, text, encoding }, signal) =>
    filesOf(owner).write(path, text, signal, encoding),
  );
}

function serveTerminals(peer: Peer, servicesOf: (owner: Owner) => EditorServices): void {
  const commands = new Map<string, RunningCommand>();

  const release = async (commandId: string): Promise<void> => {
    const command = commands.get(commandId);

    commands.delete(commandId);
    await command?.release();
  };

  peer.serve(protocol.START_COMMAND, async ({ owner, commandId, ...request }, signal) => {
    const onOutput = (text: string, reset: boolean): void =>
      peer.notify(protocol.OUTPUT, { commandId, text, reset });

    const terminal = offered(servicesOf(owner).terminal, 'terminals');
    const running = await terminal.start({ ...request, onOutput }, signal);

    commands.set(commandId, running);

    if (signal.aborted) {
      await release(commandId);
      throw reasonOf(signal);
    }

    return { terminalId: running.terminalId };
  });

  peer.serve(
    protocol.AWAIT_COMMAND,
    ({ commandId }) => offered(commands.get(commandId), 'this command any more').exited,
  );
  peer.serve(protocol.KILL_COMMAND, ({ commandId }) => commands.get(commandId)?.kill());
  peer.serve(protocol.RELEASE_COMMAND, ({ commandId }) => release(commandId));

  // Nobody is left to read or to stop them.
  peer.onClose(() => void Promise.allSettled([...commands.keys()].map(release)));
}
