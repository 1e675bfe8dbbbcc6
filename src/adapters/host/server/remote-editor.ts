import type { SessionEvent } from '../../../domain/base/events/session-event.js';
import { Failure, isFailure } from '../../../domain/base/failure.js';
import type { FileSystemPort } from '../../../ports/file-system.js';
import type { IdPort } from '../../../ports/ids.js';
import type { EditorServices } from '../../../ports/runtime.js';
import type { CommandRequest, RunningCommand } from '../../../ports/terminal.js';
import * as protocol from '../protocol.js';
import type { Method, Offer, Owner } from '../protocol.js';
import { LINK_LOST, type RpcChannel } from '../rpc-channel.js';

function editorGone(): Failure {
  return new Failure(
    'editor_gone',
    'The editor that began this work has left, and its files and terminals with it. What was under way there may or may not have happened. A new prompt from an attached editor can go on.',
  );
}

/** The files and terminals of the editors behind one link. Once an editor has left, they fail. */
export class RemoteEditor {
  private readonly commands = new Map<string, CommandRequest>();
  /** The sessions that each editor holds. */
  private readonly present = new Set<string>();
  /** Marks this link's terminals, since two editors may give theirs the same id. */
  private readonly mark: string;

  /** `shown` waits a moment for the editor to show what has happened in its session. */
  constructor(
    private readonly channel: RpcChannel,
    private readonly ids: IdPort,
    private readonly shown: (owner: Owner) => Promise<void>,
  ) {
    this.mark = `${ids.next('editor')}/`;

    channel.serve(protocol.OUTPUT, ({ commandId, text, reset }) =>
      this.commands.get(commandId)?.onOutput(text, reset),
    );
  }

  services(owner: Owner, { files, terminal, isElsewhere }: Offer): EditorServices {
    this.present.add(keyOf(owner));

    return {
      isElsewhere,
      files: files && { ...files, port: this.files(owner, files.pages) },
      terminal: terminal
        ? { start: (request, signal) => this.start(owner, request, signal) }
        : undefined,
    };
  }

  withdraw(owner: Owner): void {
    this.present.delete(keyOf(owner));
  }

  /** A terminal's id means something only to the editor that owns it. */
  personalise(event: SessionEvent): SessionEvent {
    if (event.type !== 'tool_progress' || event.progress.terminalId === undefined) return event;

    const { terminalId, ...progress } = event.progress;
    if (!terminalId.startsWith(this.mark)) return { ...event, progress };

    return { ...event, progress: { ...progress, terminalId: terminalId.slice(this.mark.length) } };
  }

  private files(owner: Owner, hasPages: boolean): FileSystemPort {
    const readPage: FileSystemPort['readPage'] = async (path, range, signal) =>
      (await this.askOwner(protocol.READ_PAGE, { owner, path, range }, signal)) ?? undefined;

    return {
      read: async (path, signal) =>
        (await this.askOwner(protocol.READ_FILE, { owner, path }, signal)) ?? undefined,

      write: async (path, text, signal, encoding) => {
        await this.askOwner(protocol.WRITE_FILE, { owner, path, text, encoding }, signal);
      },

      ...(hasPages && { readPage }),
    };
  }

  private async start(
    owner: Owner,
    request: CommandRequest,
    signal: AbortSignal,
  ): Promise<RunningCommand> {
    const commandId = this.ids.next('command');
    const { command, cwd, keyVariables, passedVariables, variables, launcher } = request;
    const params = {
      owner,
      commandId,
      command,
      cwd,
      keyVariables,
      passedVariables,
      variables,
      launcher,
    };

    this.commands.set(commandId, request);

    try {
      const { terminalId } = await this.askOwner(protocol.START_COMMAND, params, signal);

      return this.running(owner, commandId, terminalId);
    } catch (error) {
      // The editor may have started it just as the request was withdrawn.
      this.commands.delete(commandId);
      this.channel.notify(protocol.RELEASE_COMMAND, { commandId });
      throw error;
    }
  }

  private running(owner: Owner, commandId: string, terminalId: string | undefined): RunningCommand {
    const exited = this.ask(protocol.AWAIT_COMMAND, { commandId });
    let releasing: Promise<void> | undefined;

    const release = async (): Promise<void> => {
      try {
        // An editor cannot show a terminal that is released before the card names it.
        await this.shown(owner);
        if (this.channel.isOpen) await this.ask(protocol.RELEASE_COMMAND, { commandId });
      } finally {
        this.commands.delete(commandId);
      }
    };

    exited.catch(() => undefined);

    return {
      terminalId: terminalId === undefined ? undefined : this.mark + terminalId,
      exited,
      kill: async () => {
        await this.ask(protocol.KILL_COMMAND, { commandId });
      },
      release: () => (releasing ??= release()),
    };
  }

  private async askOwner<Params extends { owner: Owner }, Result>(
    method: Method<Params, Result>,
    params: NoInfer<Params>,
    signal: AbortSignal,
  ): Promise<Result> {
    if (!this.present.has(keyOf(params.owner))) throw editorGone();

    return this.ask(method, params, signal);
  }

  private async ask<Params, Result>(
    method: Method<Params, Result>,
    params: NoInfer<Params>,
    signal?: AbortSignal,
  ): Promise<Result> {
    try {
      return await this.channel.request(method, params, { signal });
    } catch (error) {
      throw isFailure(error, LINK_LOST) ? editorGone() : error;
    }
  }
}

function keyOf({ clientId, sessionId }: Owner): string {
  return `${clientId}/${sessionId}`;
}
