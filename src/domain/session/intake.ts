import type { Admission, Submission } from '../../ports/runtime.js';
import { type Client, fittingFor } from '../agent/agent-run.js';
import type { Goals } from '../agent/goals.js';
import type { Inboxes } from '../agent/inboxes.js';
import type { Journal } from '../agent/journal.js';
import { checkOf, OutputDemand } from '../agent/output.js';
import type { SessionState } from '../agent/session-state.js';
import { titleFrom } from '../agent/title.js';
import type { KeyedInput } from '../agent/used-keys.js';
import { abortable } from '../base/async.js';
import type { InboxEntry, InputKey, PromptPart } from '../base/events/messages.js';
import type { SessionEvent } from '../base/events/session-event.js';
import { Failure, isFailure } from '../base/failure.js';
import type { Limits } from '../base/limits.js';
import { Recent } from '../base/recent.js';
import type { Redactor } from '../base/text/redactor.js';
import { requirePrices } from '../model/budgets.js';
import type { PermissionGate } from '../permissions/permission-gate.js';
import { looksLikeSecret } from '../permissions/secrets.js';
import { screenAttachments, type Screened, withFittedImages } from './attached-files.js';
import type { CommandRegistry } from './commands/command-registry.js';
import type { CommandContext, Expansion, PromptCommand } from './commands/command.js';
import type { Submissions } from './submissions.js';
import type { Turns } from './turns.js';
import { typedCommandIn } from './typed-command.js';
import type { UserCommands } from './user-commands.js';

interface IntakeDependencies {
  readonly state: SessionState;
  readonly journal: Journal;
  readonly submissions: Submissions;
  readonly inboxes: Inboxes;
  readonly turns: Turns;
  readonly goals: Pick<Goals, 'pursuer'>;
  readonly registry: CommandRegistry;
  readonly commands: UserCommands;
  readonly gate: PermissionGate;
  readonly limits: Limits;
  readonly redactor: Redactor;
}

/** `![` opens a Markdown image, which is no shell command. */
const SHELL_COMMAND = /^\s*!(?!\[\S)\s*(?=\S)/;

function mayHoldSecret(part: PromptPart): boolean {
  return part.type === 'text' && looksLikeSecret(part.text);
}

/** A command that is stopped while it expands is kept as it was typed. */
async function expand(
  command: PromptCommand,
  args: string,
  context: CommandContext,
): Promise<Expansion | undefined> {
  try {
    return await command.expand(args, context);
  } catch (error) {
    if (context.signal.aborted && isFailure(error, 'cancelled')) return undefined;

    throw error;
  }
}

/** Sorts what a user submits: a shell command, a slash command, or a prompt for the inbox. */
export class Intake {
  /** The latest inputs with a key. A command that runs on a full disk is in no log. */
  private readonly keyed = new Recent<KeyedInput>();

  constructor(private readonly dependencies: IntakeDependencies) {}

  /** Takes one submission at a time, so a retry finds its original stored or refused. */
  async admit(submission: Submission, sender: Client, signal: AbortSignal): Promise<Admission> {
    const { inputId, key } = submission;
    if (!key) return this.sort(submission, sender, signal);

    const original = await this.originalOf(key, signal);
    if (original) return { originalId: original.inputId };

    const admission = await this.sort(submission, sender, signal);
    if (admission !== 'not_running') this.keyed.set(key.id, { inputId, key });

    return admission;
  }

  private async originalOf(key: InputKey, signal: AbortSignal): Promise<KeyedInput | undefined> {
    const { usedKeys, history } = this.dependencies.state;
    let original = this.keyed.get(key.id);

    if (!original && usedKeys.mayHave(key)) {
      original = await abortable(usedKeys.find(key, history), signal);
    }

    if (original && original.key.content !== key.content) {
      throw new Failure(
        'invalid_input',
        'That idempotency key was used for another message in this session. Send this one with a new key.',
      );
    }

    return original;
  }

  private async sort(
    submission: Submission,
    sender: Client,
    signal: AbortSignal,
  ): Promise<Admission> {
    const { state, journal, turns, registry, commands } = this.dependencies;
    const { inputId, isSteering, key, budget, needsPermission = false } = submission;

    if (budget?.usd !== undefined) {
      requirePrices(budget, await sender.model.inspect(state.settings.model, signal));
    }

    const { parts, notices } = submission.parts.some((part) => part.type !== 'text')
      ? await abortable(this.withAttachments(submission.parts, sender, signal), signal)
      : { parts: submission.parts, notices: [] };

    const entered = { inputId, parts, key, budget, sender, signal, needsPermission };
    const typed = typedCommandIn(parts, sender.workspace.cwd);
    const text = submission.literal ? '' : typed.text;

    const { learnSecrets } = sender.workspace;

    // Asking the login shell is slow, so only text that may hold one of its secrets waits for it.
    if (learnSecrets && (SHELL_COMMAND.test(text) || parts.some(mayHoldSecret))) {
      await abortable(learnSecrets(), signal);
    }

    if (submission.onlyIfRunning && turns.phase !== 'taking_input') return 'not_running';

    for (const notice of notices) journal.emit({ type: 'notice', notice });

    if (SHELL_COMMAND.test(text)) {
      // An editor may have added the file by itself, so neither line is sure to be the one meant.
      if (typed.hasMentions) {
        throw new Failure(
          'invalid_input',
          'A !command cannot hold a mention, so nothing was run. Type the path without @.',
        );
      }

      return this.command(submission, () =>
        commands.startShell(entered, text.replace(SHELL_COMMAND, '')),
      );
    }

    if (registry.mayNameUserCommand(text)) {
      if (await abortable(registry.refresh(), signal)) {
        journal.emit({ type: 'commands_changed', commands: registry.list() });
      }

      await registry.awaitCommand(text, sender.workspace, signal);
    }

    const { command, args = '' } = registry.find(text) ?? {};

    if (command && 'run' in command) {
      return this.command(submission, () => commands.startAction(entered, command, args));
    }

    const expansion = command && (await expand(command, args, commands.contextFor(entered)));
    const { text: expanded, images } = await this.split(expansion, entered);
    const outputSchema =
      submission.outputSchema === undefined ? undefined : await this.demand(submission);

    return this.queue({
      id: inputId,
      source: 'user',
      parts: [...(expansion === undefined ? parts : typed.parts), ...images],
      expansion: expanded,
      clientId: sender.clientId,
      isSteering,
      key,
      budget,
      outputSchema,
    });
  }

  /** Holds the input to its output schema. Resolves to that as JSON. */
  private async demand({ inputId, outputSchema = {}, checkOutput }: Submission): Promise<string> {
    const { submissions, goals, limits } = this.dependencies;
    const schema = JSON.stringify(outputSchema);
    const check = checkOutput ?? (await checkOf(schema));

    if (goals.pursuer) {
      throw new Failure(
        'invalid_input',
        'A prompt with an output schema cannot join the work on a goal. Use /goal pause first.',
      );
    }

    submissions.setDemand(inputId, new OutputDemand(schema, limits, check));

    return schema;
  }

  /** The images of an expansion are treated as if the user had attached them. */
  private async split(
    content: Expansion | undefined,
    { sender, signal }: { readonly sender: Client; readonly signal: AbortSignal },
  ): Promise<{ readonly text?: string; readonly images: readonly PromptPart[] }> {
    if (typeof content !== 'object') return { text: content, images: [] };

    const images = content.filter(({ type }) => type === 'image');
    const texts = content.flatMap((part) => (part.type === 'text' ? part.text : []));
    const { parts, notices } = await abortable(
      this.withAttachments(images, sender, signal),
      signal,
    );

    for (const notice of notices) this.dependencies.journal.emit({ type: 'notice', notice });

    return { text: texts.join('\n\n') || 'See the attached images.', images: parts };
  }

  private async withAttachments(
    given: readonly PromptPart[],
    sender: Client,
    signal: AbortSignal,
  ): Promise<Screened> {
    const { state, gate, limits } = this.dependencies;
    const { workspace } = sender;
    const hasFiles = given.some(({ type }) => type !== 'text' && type !== 'image');

    if (hasFiles && workspace.learnSecrets) await workspace.learnSecrets();

    const screened = await screenAttachments(given, workspace, gate);

    return withFittedImages(screened, fittingFor(sender, state.settings, limits, signal));
  }

  /** One that runs beside a turn starts none. */
  private async command(
    { outputSchema }: Submission,
    start: () => Promise<void>,
  ): Promise<Admission> {
    if (outputSchema !== undefined) {
      throw new Failure(
        'invalid_input',
        'This command gives no value, so it cannot have an output schema. Send a prompt for the model.',
      );
    }

    const isBesideTurn = this.dependencies.turns.isOpen;

    this.dependencies.journal.expectInput();
    await start();

    return isBesideTurn ? 'injected' : 'started';
  }

  private async queue(entry: InboxEntry): Promise<Admission> {
    const { state, journal, submissions, inboxes, turns, redactor, limits } = this.dependencies;
    const turnId = turns.isOpen ? turns.currentId : undefined;
    const drainsInbox = !turns.isOpen && !submissions.waitingSender;

    const along: SessionEvent[] =
      state.title === undefined
        ? [
            {
              type: 'title_changed',
              title: titleFrom(redactor.data(entry.parts), limits),
              promptId: entry.id,
            },
          ]
        : [];

    journal.expectInput();
    await inboxes.post(entry, { to: state.main, along, drainsInbox });

    const isServed = turns.phase === 'taking_input' || submissions.phaseOf(entry.id) === 'in_turn';

    return isServed && turnId === turns.currentId ? 'injected' : 'started';
  }
}
