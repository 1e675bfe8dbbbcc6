import { Deferred } from '../../../src/domain/base/async.js';
import type { SessionEvent } from '../../../src/domain/base/events/session-event.js';
import { createCore } from '../../support/core.js';

/** A session whose log can be made to hang at the next write of one kind of event. */
export async function openSlow() {
  const core = createCore();
  const create = core.store.create.bind(core.store);
  let stall: { type: SessionEvent['type']; gate: Deferred } | undefined;

  core.store.create = async (...args) => {
    const log = await create(...args);

    return {
      alwaysAnswers: true,
      close: () => log.close(),
      async append(events, options) {
        if (events.some(({ type }) => type === stall?.type)) await stall?.gate.promise;
        options.signal?.throwIfAborted();
        await log.append(events, options);
      },
    };
  };

  const chat = await core.open();

  const stallAt = (type: SessionEvent['type']) => {
    const gate = new Deferred();
    stall = { type, gate };

    return () => (gate.resolve(), core.clock.settle());
  };

  const submit = (inputId: string, text: string) =>
    void chat.handle.submit({ inputId, parts: [{ type: 'text', text }] });

  return { core, chat, stallAt, submit };
}
