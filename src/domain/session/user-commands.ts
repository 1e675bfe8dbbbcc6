import type { IdPort } from '../../ports/ids.js';
import type { Caller, Client } from '../agent/agent-run.js';
import { textOf } from '../agent/call-result.js';
import type { Journal } from '../agent/journal.js';
import { planCall, type PlannedCall } from '../agent/planned-call.js';
import type { SessionState } from '../agent/session-state.js';
import type { ToolRunner } from '../agent/tool-runner.js';
import { abortable, cancelled, WorkInProgress } from '../base/async.js';
import { type Card, USER_SHELL } from '../base/events/cards.js';
import type { Answer, InteractionRequest } from '../base/events/interactions.js';
import type { InputKey, PromptPart } from '../base/events/messages.js';
import { labelled, type Recorder } from '../base/events/recorder.js';
import type { Spending } from '../base/events/saved-state.js';
import type { SessionEvent } from '../base/events/session-event.js';
import type { Budget, Outcome } from '../base/events/values.js';
import { CANCELLED, Failure, outcomeOf } from '../base/failure.js';
import type { Redactor } from '../base/text/redactor.js';
import { usageBetween } from '../model/spending.js';
import type { Tool } from '../tools/tool.js';
import { displayPath } from '../workspace/paths.js';
import type { ActionCommand, CommandContext } from './commands/command.js';
import type { Submissions } from './submissions.js';
import type { Turns } from './turns.js';

interface UserCommandsDependencies {
  readonly sessionId: string;
  readonly state: SessionState;
  readonly journal: Journal;
  readonly submissions: Submissions;
  readonly turns: Turns;
  readonly toolRunner: ToolRunner;
  readonly shellTool: Tool;
  readonly toolsFor: (caller: Caller) => readonly Tool[];
  readonly ids: IdPort;
  readonly redactor: Redactor;
}

interface EnteredCommand {
  readonly inputId: string;
  readonly parts: readonly PromptPart[];
  readonly key?: InputKey;
  readonly budget?: Budget;
  readonly sender: Client;
  /** Aborts when the command is stopped. */
  readonly signal: AbortSignal;
  readonly needsPermission: boolean;
}

type Act = (signal: AbortSignal) => Promise<void>;

/** What a program sends must not do the work of a tool that it has left out. */
function refusalWithout(tool: string, { workspace }: Client): Failure | undefined {
  return workspace.absentTools?.includes(tool)
    ? new Failure('permission_denied', `This session does not have ${tool}, so this was not done.`)
    : undefined;
}

function recordOf({ inputId, parts, key, budget }: EnteredCommand): SessionEvent {
  return { type: 'command_entered', inputId, parts: [...parts], key, budget };
}

/** Carries out the slash commands and `!commands` that need no turn of the model. */
export class UserCommands {
  readonly work = new WorkInProgress();

  constructor(private readonly dependencies: UserCommandsDependencies) {}

  contextFor(
    { inputId, parts, sender, signal, needsPermission, budget }: EnteredCommand,
    recorder: Recorder = this.dependencies.journal,
  ): CommandContext {
    const { sessionId, state, redactor, toolsFor } = this.dependencies;
    const { title, settings, spending, history, main } = state;
    const caller = { ...this.callerFor(sender, signal), recorder };
    const budgetIds = budget && [inputId];

    return {
      ...sender,
      sessionId,
      inputId,
      attachments: parts.filter(({ type }) => type !== 'text'),
      title,
      settings,
      spending,
      history,
      conversation: main.conversation,
      budgetIds,
      purse: state.budgets.purseOf(budgetIds),
      tools: () => toolsFor(caller).map((tool) => tool.spec()),
      recorder,
      redactor,
      signal,
      ask: (title, request) => this.ask(title, request, caller),
      refusalToWrite: async (path) => (needsPermission ? this.judgeWrite(path, caller) : undefined),
    };
  }

  /** Resolves once the command is stored and under way. */
  async startAction(entered: EnteredCommand, command: ActionCommand, args: string): Promise<void> {
    const { state, journal, turns, ids } = this.dependencies;
    const { learnSecrets } = entered.sender.workspace;
    const recorder = command.rescues ? journal.storingIfPossible() : journal;
    const output = labelled(recorder, { commandId: entered.inputId });

    const act = async (signal: AbortSignal): Promise<void> => {
      if (command.masks && learnSecrets) await abortable(learnSecrets(), signal);

      const text = await command.run(args, this.contextFor({ ...entered, signal }, output));
      if (text) await output.record([{ type: 'aside', messageId: ids.next('message'), text }]);
    };

    await (command.exclusive
      ? this.startAsTurn(entered, command.name, act)
      : this.startBeside(entered, recorder, act, turns.isOpen ? undefined : state.spending));
  }

  startShell(entered: EnteredCommand, command: string): Promise<void> {
    const { journal, toolRunner, shellTool, ids } = this.dependencies;
    const { sender: client, needsPermission } = entered;

    return this.startBeside(entered, journal, async (signal) => {
      const block = {
        callId: ids.next('call'),
        name: shellTool.name,
        arguments: JSON.stringify({ command }),
      };
      const planned = planCall(block, { tools: [shellTool], workspace: client.workspace });
      const refusal = needsPermission ? refusalWithout(shellTool.name, client) : undefined;
      const action = refusal
        ? () => ({ accesses: [], run: () => Promise.reject(refusal) })
        : planned.action;
      const call = { ...planned, action, card: { ...planned.card, name: USER_SHELL } };
      const recorder = labelled(journal, { commandId: entered.inputId });
      const caller = { ...this.callerFor(client, signal), recorder };

      const by = needsPermission ? 'program' : 'user';
      const [result] = await toolRunner.run([call], caller, { by });
      const opening =
        result?.status === 'failed' && !result.exit
          ? 'The user tried to run this command'
          : 'The user ran this command themselves';
      const text = `${opening}:\n${command}\n\n${textOf(result?.content ?? [])}`;

      await journal.record([{ type: 'context_note', text }]);
    });
  }

  private callerFor(client: Client, signal: AbortSignal): Caller {
    const { state, journal } = this.dependencies;

    return { agent: state.main, client, recorder: journal, signal, leftovers: this.work };
  }

  private async ask(title: string, request: InteractionRequest, caller: Caller): Promise<Answer> {
    const { toolRunner, ids } = this.dependencies;
    const callId = ids.next('call');
    const card: Card = { callId, name: 'question', kind: 'other', title, locations: [] };
    let answer: Answer = { type: 'cancelled' };

    const action: PlannedCall['action'] = (context) => ({
      accesses: [{ type: 'internal' }],

      async run() {
        answer = await context.ask(request);

        const options = request.kind === 'permission' ? request.options : [];
        const chosen = options.find(({ id }) => 'optionId' in answer && id === answer.optionId);

        return { content: chosen?.label ?? 'Not answered.' };
      },
    });

    await toolRunner.run([{ card, arguments: '', parallel: false, action }], caller, {
      by: 'berth',
    });
    caller.signal.throwIfAborted();

    return answer;
  }

  /** A question needs a card to be asked on, so the check is made as a call. */
  private async judgeWrite(path: string, caller: Caller): Promise<string | undefined> {
    const { toolRunner, ids } = this.dependencies;
    const name = displayPath(caller.client.workspace.cwd, path);
    const refusal = refusalWithout('write_file', caller.client);
    if (refusal) return refusal.message;

    const card: Card = {
      callId: ids.next('call'),
      name: 'write_file',
      kind: 'edit',
      title: `Write ${name}`,
      input: { path },
      locations: [{ path }],
    };

    const action: PlannedCall['action'] = () => ({
      accesses: [{ type: 'edit', path }],
      run: () => Promise.resolve({ content: `${name} may be written.` }),
    });

    const [result] = await toolRunner.run(
      [{ card, arguments: '', parallel: false, action }],
      caller,
    );
    caller.signal.throwIfAborted();

    return result?.status === 'completed'
      ? undefined
      : textOf(result?.display.filter((shown) => shown.type === 'text') ?? []);
  }

  /** With `spentBefore`, what is used until its end is put down to it, as the turns of a goal are. */
  private async startBeside(
    entered: EnteredCommand,
    recorder: Recorder,
    act: Act,
    spentBefore?: Spending,
  ): Promise<void> {
    const { state, submissions, turns } = this.dependencies;
    const { inputId, signal } = entered;

    await recorder.record([recordOf(entered)], { sync: true });
    submissions.move([inputId], 'run');

    const run = async (): Promise<void> => {
      const outcome = signal.aborted
        ? CANCELLED
        : await act(signal).then((): Outcome => ({ stopReason: 'end_turn' }), outcomeOf);

      // A turn that is ending along with it must end its cards before this is answered.
      await turns.ended();

      const usage = spentBefore && usageBetween(spentBefore, state.spending);

      await submissions.settle([inputId], signal.aborted ? CANCELLED : outcome, {
        recorder,
        usage,
      });
    };

    this.work.add(run());
  }

  private async startAsTurn(entered: EnteredCommand, name: string, act: Act): Promise<void> {
    const { journal, turns } = this.dependencies;
    const { inputId, key } = entered;

    while (turns.phase === 'concluded') await turns.finished();

    if (turns.phase !== 'free') {
      throw new Failure(
        'session_busy',
        `/${name} cannot run during a turn. Wait for it to end, or stop it.`,
        { retryable: true },
      );
    }

    const entering = journal.record([recordOf(entered)], { sync: key !== undefined });

    const turn = turns.start({
      work: async ({ signal, leftovers }) => {
        await entering;
        signal.throwIfAborted();

        const acting = act(signal);

        leftovers.add(acting);
        await abortable(acting, signal);

        return { stopReason: 'end_turn' };
      },
    });

    turn.take([inputId]);
    turn.seal();
    if (entered.signal.aborted) turn.abort(cancelled());

    // A sender with a key is promised that it is stored. Any other hears of this as the outcome.
    await (key ? entering : entering.catch(() => undefined));
  }
}
