import { reasonOf } from '../../../domain/base/async.js';
import { Failure } from '../../../domain/base/failure.js';
import type { FileSystemPort } from '../../../ports/file-system.js';
import type { EditorServices } from '../../../ports/runtime.js';
import type { RunningCommand } from '../../../ports/terminal.js';
import * as protocol from '../protocol.js';
import type { Offer, Owner } from '../protocol.js';
import type { RpcChannel } from '../rpc-channel.js';

export function offerOf({ files, terminal, isElsewhere }: EditorServices): Offer {
  return {
    files: files && { reads: files.reads, writes: files.writes, pages: 'readPage' in files.port },
    terminal: terminal !== undefined,
    isElsewhere,
  };
}

function offered<T>(service: T | undefined, what: string): T {
  if (service !== undefined) return service;

  throw new Failure('editor_gone', `The editor does not serve ${what}. Send the prompt again.`);
}

/** Lets the host use the editors' own files and terminals, for as long as the link lasts. */
export function serveEditors(
  channel: RpcChannel,
  servicesOf: (owner: Owner) => EditorServices,
): void {
  const filesOf = (owner: Owner): FileSystemPort => offered(servicesOf(owner).files, 'files').port;

  channel.serve(
    protocol.READ_FILE,
    async ({ owner, path }, signal) => (await filesOf(owner).read(path, signal)) ?? null,
  );

  channel.serve(protocol.READ_PAGE, async ({ owner, path, range }, signal) => {
    const page = await offered(filesOf(owner).readPage?.(path, range, signal), 'pages of files');

    return page ?? null;
  });

  channel.serve(protocol.WRITE_FILE, ({ owner, path, text, encoding }, signal) =>
    filesOf(owner).write(path, text, signal, encoding),
  );

  serveTerminals(channel, servicesOf);
}

function serveTerminals(channel: RpcChannel, servicesOf: (owner: Owner) => EditorServices): void {
  const commands = new Map<string, RunningCommand>();

  const release = async (commandId: string): Promise<void> => {
    const command = commands.get(commandId);

    commands.delete(commandId);
    await command?.release();
  };

  channel.serve(protocol.START_COMMAND, async ({ owner, commandId, ...request }, signal) => {
    const onOutput = (text: string, reset: boolean): void =>
      channel.notify(protocol.OUTPUT, { commandId, text, reset });

    const terminal = offered(servicesOf(owner).terminal, 'terminals');
    const running = await terminal.start({ ...request, onOutput }, signal);

    commands.set(commandId, running);

    if (signal.aborted) {
      await release(commandId);
      throw reasonOf(signal);
    }

    return { terminalId: running.terminalId };
  });

  channel.serve(
    protocol.AWAIT_COMMAND,
    ({ commandId }) => offered(commands.get(commandId), 'this command any more').exited,
  );
  channel.serve(protocol.KILL_COMMAND, ({ commandId }) => commands.get(commandId)?.kill());
  channel.serve(protocol.RELEASE_COMMAND, ({ commandId }) => release(commandId));

  // Nobody is left to read or to stop them.
  channel.onClose(() => void Promise.allSettled([...commands.keys()].map(release)));
}
