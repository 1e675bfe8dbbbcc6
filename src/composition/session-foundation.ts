import { Audience } from '../domain/agent/audience.js';
import { Journal } from '../domain/agent/journal.js';
import { Mailroom } from '../domain/agent/mailroom.js';
import { PendingInteractions } from '../domain/agent/pending-interactions.js';
import type { SessionState } from '../domain/agent/session-state.js';
import { messageOf } from '../domain/base/failure.js';
import type { Limits } from '../domain/base/limits.js';
import type { Redactor } from '../domain/base/text/redactor.js';
import type { SessionSeed } from '../domain/runtime/session-opener.js';
import { OpenInputs } from '../domain/session/open-inputs.js';
import { SessionSettings } from '../domain/session/session-settings.js';
import { TurnSlot } from '../domain/session/turn-slot.js';
import { ShellCommands } from '../domain/tools/terminal/shell-commands.js';
import type { ClockPort } from '../ports/clock.js';
import type { IdPort } from '../ports/ids.js';
import type { Adapters } from './adapters.js';
import type { Disposer } from './disposer.js';

/** The parts of a session that keep its books. Tools, commands and turns are built on them. */
export interface Foundation {
  readonly sessionId: string;
  readonly clock: ClockPort;
  readonly ids: IdPort;
  readonly limits: Limits;
  readonly redactor: Redactor;
  readonly state: SessionState;
  readonly audience: Audience;
  readonly journal: Journal;
  readonly inputs: OpenInputs;
  readonly mailroom: Mailroom;
  readonly interactions: PendingInteractions;
  readonly slot: TurnSlot;
  readonly settings: SessionSettings;
  readonly background: ShellCommands;
}

export function createFoundation(
  adapters: Adapters,
  { arrival, state, log }: SessionSeed,
  disposer: Disposer,
): Foundation {
  const { clock, ids, logger } = adapters;
  const { sessionId, model } = arrival;
  const { limits } = arrival.configuration;

  const redactor = adapters.redactor.fork();
  const audience = new Audience(limits);
  const journal = new Journal({ log, state, audience, clock, redactor });
  const shared = { sessionId, clock, ids, limits, redactor, state, audience, journal };

  const inputs = new OpenInputs(journal);
  const mailroom = new Mailroom(shared);
  const interactions = new PendingInteractions(shared);
  const slot = new TurnSlot({ ...shared, inputs });
  const settings = new SessionSettings({ ...shared, slot, model });

  const background = new ShellCommands({
    ids,
    limits,
    onFinished: ({ text, agentId, clientId }) => {
      mailroom
        .report({ source: 'background', text }, { to: state.agent(agentId), clientId })
        .catch((error: unknown) => {
          logger.log('warn', "A command's report was not stored.", { cause: messageOf(error) });
        });
    },
  });

  disposer.add(() => background.dispose());

  return { ...shared, inputs, mailroom, interactions, slot, settings, background };
}
