import type { IdPort } from '../../ports/ids.js';
import { abortable, cancelled } from '../async/abort.js';
import { WorkInProgress } from '../async/work-in-progress.js';
import type { ActionCommand, CommandContext } from '../commands/command.js';
import { USER_SHELL } from '../events/cards.js';
import type { PromptPart } from '../events/messages.js';
import type { Outcome } from '../events/values.js';
import { Failure } from '../failure.js';
import { CANCELLED, outcomeOf } from '../outcome.js';
import type { Tool } from '../tools/tool.js';
import type { Caller } from '../turn/agent-run.js';
import { textOf } from '../turn/call-result.js';
import { planCall } from '../turn/planned-call.js';
import type { ToolRunner } from '../turn/tool-runner.js';
import type { Journal } from './journal.js';
import type { OpenInputs } from './open-inputs.js';
import type { Participant } from './participant.js';
import type { SessionState } from './session-state.js';
import type { TurnSlot } from './turn-slot.js';

export interface UserCommandsDependencies {
  readonly sessionId: string;
  readonly state: SessionState;
  readonly journal: Journal;
  readonly inputs: OpenInputs;
  readonly slot: TurnSlot;
  readonly toolRunner: ToolRunner;
  readonly shellTool: Tool;
  readonly toolsFor: (caller: Caller) => readonly Tool[];
  readonly ids: IdPort;
}

export interface EnteredCommand {
  readonly inputId: string;
  readonly parts: readonly PromptPart[];
  readonly sender: Participant;
}

/** Carries out the slash commands and `!commands` that need no turn of the model. */
export class UserCommands {
  readonly work = new WorkInProgress();
  private readonly beside = new Map<string, AbortController>();

  constructor(private readonly dependencies: UserCommandsDependencies) {}

  contextFor(sender: Participant, signal: AbortSignal): CommandContext {
    const { sessionId, state, journal, toolsFor } = this.dependencies;
    const { title, settings, events, main } = state;

    return {
      ...sender,
      sessionId,
      title,
      settings,
      events,
      conversation: main.conversation,
      tools: () => toolsFor(this.callerFor(sender, signal)).map((tool) => tool.spec()),
      recorder: journal,
      signal,
    };
  }

  /** Resolves once the command is stored and under way. */
  async startAction(entered: EnteredCommand, command: ActionCommand, args: string): Promise<void> {
    const { journal, ids } = this.dependencies;

    const act = async (signal: AbortSignal): Promise<void> => {
      signal.throwIfAborted();

      const text = await command.run(args, this.contextFor(entered.sender, signal));
      if (text) await journal.record([{ type: 'aside', messageId: ids.next('message'), text }]);
    };

    await (command.exclusive
      ? this.startAsTurn(entered, command.name, act)
      : this.startBeside(entered, act));
  }

  startShell(entered: EnteredCommand, command: string): Promise<void> {
    const { journal, toolRunner, shellTool, ids } = this.dependencies;
    const { sender: participant } = entered;

    return this.startBeside(entered, async (signal) => {
      const block = {
        callId: ids.next('call'),
        name: shellTool.name,
        arguments: JSON.stringify({ command }),
      };
      const planned = planCall(block, { tools: [shellTool], workspace: participant.workspace });
      const call = { ...planned, card: { ...planned.card, name: USER_SHELL } };
      const caller = this.callerFor(participant, signal);

      const [result] = await toolRunner.run([call], caller, { trusted: true });
      const text = `The user ran this command themselves:\n${command}\n\n${textOf(result?.content ?? [])}`;

      await journal.record([{ type: 'context_note', text }]);
    });
  }

  /** Returns whether the input was a command running beside the turn. */
  stop(inputId: string): boolean {
    const controller = this.beside.get(inputId);

    controller?.abort(cancelled());

    return controller !== undefined;
  }

  stopAll(): void {
    for (const inputId of this.beside.keys()) this.stop(inputId);
  }

  private callerFor(participant: Participant, signal: AbortSignal): Caller {
    const { state, journal } = this.dependencies;

    return { agent: state.main, participant, recorder: journal, signal, leftovers: this.work };
  }

  private async startBeside(
    entered: EnteredCommand,
    act: (signal: AbortSignal) => Promise<void>,
  ): Promise<void> {
    const { journal, inputs, slot } = this.dependencies;
    const { inputId, parts, sender } = entered;
    const controller = new AbortController();

    await journal.record([{ type: 'command_entered', inputId, parts: [...parts] }], { sync: true });
    inputs.open(inputId, sender);
    this.beside.set(inputId, controller);

    const run = async (): Promise<void> => {
      let outcome = await act(controller.signal).then(
        (): Outcome => ({ stopReason: 'end_turn' }),
        outcomeOf,
      );

      if (controller.signal.aborted) outcome = CANCELLED;

      // A turn that is ending along with it must end its cards before this is answered.
      if (slot.occupant?.isOpen === false) await slot.occupant.ended.promise;

      this.beside.delete(inputId);
      await inputs.settle([inputId], outcome);
    };

    this.work.add(run());
  }

  private async startAsTurn(
    { inputId, parts, sender }: EnteredCommand,
    name: string,
    act: (signal: AbortSignal) => Promise<void>,
  ): Promise<void> {
    const { journal, inputs, slot } = this.dependencies;

    while (slot.occupant) {
      if (slot.occupant.isOpen) {
        throw new Failure(
          'session_busy',
          `/${name} cannot run during a turn. Wait for it to end, or stop it.`,
          { retryable: true },
        );
      }

      await slot.occupant.finished.promise;
    }

    const entering = journal.record([{ type: 'command_entered', inputId, parts: [...parts] }]);

    const turn = slot.start({
      participant: sender,
      work: async ({ signal, leftovers }) => {
        await entering;

        const acting = act(signal);

        leftovers.add(acting);
        await abortable(acting, signal);

        return 'end_turn';
      },
    });

    turn.seal();
    turn.inputIds.add(inputId);
    inputs.open(inputId, sender);
    await entering.catch(() => undefined);
  }
}
