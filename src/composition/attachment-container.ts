import type { Container } from 'inversify';
import { Attachment, type SessionView } from '../domain/view/attachment.js';
import type { AttachmentFactory } from '../domain/view/connection.js';
import { CursorProjector } from '../domain/view/cursors.js';
import { BackgroundProjector } from '../domain/view/projection/background-projector.js';
import { EventProjector } from '../domain/view/projection/event-projector.js';
import { MessageProjector } from '../domain/view/projection/message-projector.js';
import { Outbox, Presenter } from '../domain/view/projection/presenter.js';
import { StateProjector } from '../domain/view/projection/state-projector.js';
import { StatusProjector } from '../domain/view/projection/status-projector.js';
import { SubagentProjector } from '../domain/view/projection/subagent-projector.js';
import { ToolResultProjector } from '../domain/view/projection/tool-result-projector.js';
import { UpdateQueue } from '../domain/view/projection/update-queue.js';
import { UsageProjector } from '../domain/view/projection/usage-projector.js';
import { PromptWindow } from '../domain/view/prompt-window.js';
import type { LinkSource, LinkSourceFor } from '../domain/view/prompt.js';
import { SessionClient } from '../domain/view/session-client.js';
import { ClockPort } from '../ports/clock.js';
import { IdPort } from '../ports/ids.js';
import { LoggerPort } from '../ports/logger.js';
import type { SessionHandle } from '../ports/runtime.js';
import { UpdateSink } from '../ports/update-sink.js';
import type { Adapters } from './adapters.js';
import { bindings, createContainer } from './container.js';

type Services = Pick<Adapters, 'clock' | 'ids' | 'logger'>;

/** What one attachment is made for. */
interface AttachmentSeed {
  readonly handle: SessionHandle;
  readonly view: SessionView;
  readonly linkSource: () => Promise<LinkSource>;
}

/** Makes the attachments of one connection, each in a child container of its own. */
export function attachmentFactory(
  services: Services,
  linkSourceFor: LinkSourceFor,
): AttachmentFactory {
  const ports = bindings(({ value }) => {
    value(ClockPort, () => services.clock);
    value(IdPort, () => services.ids);
    value(LoggerPort, () => services.logger);
  });
  const parent = createContainer([ports]);

  return (handle, view, client) => {
    const { opened } = handle;
    const linkSource = (): Promise<LinkSource> =>
      linkSourceFor(opened, client.services(opened.sessionId));

    return attachmentContainer(parent, { handle, view, linkSource }).get(Attachment);
  };
}

/** Events go through the projectors into the outbox, and from there through the queue to the sink. */
export function attachmentContainer(
  parent: Container,
  { handle, view, linkSource }: AttachmentSeed,
): Container {
  const { sessionId, limits } = handle.opened;
  const { capabilities } = view;
  const window = view.listensOnlyInPrompts ? new PromptWindow(parent.get(ClockPort)) : undefined;
  const dialog = window?.dialogs(view.dialog) ?? view.dialog;

  // The client needs the parts that call back to it, so they look it up only then.
  const session = (): SessionClient => container.get(SessionClient);

  const projectors = bindings(({ value }) => {
    value(MessageProjector, (get) => new MessageProjector(get(Outbox).add, limits));
    value(CursorProjector, (get) => new CursorProjector(get(Outbox).add));
    value(StateProjector, (get) => new StateProjector(get(Outbox).add, capabilities));
    value(BackgroundProjector, (get) => new BackgroundProjector(get(Outbox).add, limits));
    value(UsageProjector, (get) => new UsageProjector(get(Outbox).add));
    value(
      ToolResultProjector,
      (get) => new ToolResultProjector(get(Outbox).add, capabilities, limits),
    );

    value(
      SubagentProjector,
      (get) =>
        new SubagentProjector(get(Outbox).add, get(ToolResultProjector), capabilities, limits),
    );

    value(
      StatusProjector,
      (get) =>
        new StatusProjector({
          emit: get(Outbox).add,
          messages: get(MessageProjector),
          ids: get(IdPort),
          capabilities,
          limits,
        }),
    );

    value(
      EventProjector,
      (get) =>
        new EventProjector({
          emit: get(Outbox).add,
          cards: get(ToolResultProjector),
          messages: get(MessageProjector),
          usage: get(UsageProjector),
          state: get(StateProjector),
          background: get(BackgroundProjector),
          status: get(StatusProjector),
          subagents: get(SubagentProjector),
          cursors: get(CursorProjector),
          capabilities,
          isOwnInput: (inputId) => session().isOwn(inputId),
        }),
    );
  });

  const delivery = bindings(({ value }) => {
    value(UpdateSink, () => view.sink);
    value(Outbox, (get) => new Outbox(get(UpdateSink)));

    value(
      UpdateQueue,
      (get) =>
        new UpdateQueue({
          sink: get(UpdateSink),
          clock: get(ClockPort),
          limits,
          onFailure: (failure) => void session().detach(failure),
        }),
    );

    value(
      Presenter,
      (get) =>
        new Presenter({
          projector: get(EventProjector),
          cards: get(ToolResultProjector),
          outbox: get(Outbox),
          queue: get(UpdateQueue),
          clock: get(ClockPort),
          capabilities,
          limits,
          sessionId,
          follow: (event) => window?.follow(event),
        }),
    );
  });

  const client = bindings(({ value }) => {
    value(
      SessionClient,
      (get) =>
        new SessionClient({
          handle,
          dialog,
          presentation: get(Presenter),
          clock: get(ClockPort),
          ids: get(IdPort),
          logger: get(LoggerPort),
        }),
    );

    value(
      Attachment,
      (get) =>
        new Attachment({
          handle,
          linkSource,
          session: get(SessionClient),
          presenter: get(Presenter),
          window,
        }),
    );
  });

  const container = createContainer([projectors, delivery, client], parent);

  return container;
}
