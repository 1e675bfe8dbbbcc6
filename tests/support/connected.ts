import { attachmentFactory } from '../../src/composition/attachment-container.js';
import { linkSourceOf } from '../../src/composition/client-container.js';
import type { SessionView } from '../../src/domain/view/attachment.js';
import { Connection } from '../../src/domain/view/connection.js';
import type { OpenRequest } from '../../src/ports/runtime.js';
import { type Core, PROJECT } from './core.js';
import { MemoryDialog } from './memory-dialog.js';
import { MemoryUpdateSink } from './memory-update-sink.js';

const CAPABILITIES = {
  terminal: false,
  displayTerminal: true,
  notices: true,
  compaction: true,
  subagents: true,
  cursors: false,
};

/** An editor with one session of the real core, which keeps every neutral update. */
export async function connected(
  core: Core,
  request: Partial<OpenRequest> = {},
  replay = false,
  view: Partial<SessionView> = {},
) {
  const sink = new MemoryUpdateSink();
  const dialog = new MemoryDialog();
  const { signal } = new AbortController();

  const connection = new Connection({
    runtime: core.runtime,
    client: { id: core.ids.next('editor'), environment: {}, services: () => ({}) },
    view: () => ({ sink, dialog, capabilities: CAPABILITIES, ...view }),
    createAttachment: attachmentFactory(core.adapters, linkSourceOf(core.adapters)),
  });

  const { sessionId } = await connection.open(
    {
      target: { kind: 'new' },
      cwd: PROJECT,
      additionalDirectories: [],
      mcpServers: [],
      ...request,
    },
    { replay, announced: Promise.resolve(), signal },
  );

  await core.clock.settle();

  const submit = (text: string, key?: string) =>
    connection.submit(sessionId, [{ type: 'text', text }], { key, signal });

  return {
    connection,
    sessionId,
    sink,
    dialog,
    submit,
    again: { target: { kind: 'existing', sessionId } } as const,

    /** Submits, and lets the session run until it waits for something. */
    async say(text: string, key?: string) {
      const { messageId } = await submit(text, key);
      await core.clock.settle();

      return messageId;
    },

    prompt: (text: string) => connection.prompt(sessionId, [{ type: 'text', text }], signal),
  };
}
