import type { StoredEvent } from '../../../src/domain/base/events/session-event.js';
import { messageOf } from '../../../src/domain/base/failure.js';
import type { ModelRequest } from '../../../src/ports/model.js';
import { Machine } from './machine.js';

/** A prompt of the active history, and how things stood when the model got it. */
interface Said {
  readonly mark: string;
  readonly context: string | undefined;
  readonly files: string;
  /** How often the user had saved, or a crash had come between. */
  upsets: number;
}

/** What the model knew before the prompt. The notes just before it tell of the present. */
function contextBefore(mark: string, { system, messages }: ModelRequest) {
  const pieces = messages.flatMap((message) =>
    message.role === 'user' ? message.content : [message],
  );
  const texts = pieces.map((piece) => JSON.stringify(piece));
  const before = texts.slice(
    0,
    texts.findIndex((text) => text.includes(`"${mark}"`)),
  );

  while (before.at(-1)?.includes('<context_note>')) before.pop();

  return JSON.stringify([system, before]);
}

/** A user who prompts and changes their mind, and who knows what each step should lead to. */
class User {
  private said: Said[] = [];
  /** The prompts as they were before each rewind that can still be taken back. */
  private rewinds: Said[][] = [];
  /** What the model should know at the next prompt, after a rewind. */
  private expected: string | undefined;
  private upsets = 0;
  private savesLeft = 0;

  private readonly saveChance;
  private readonly crashChance;

  constructor(private readonly machine: Machine) {
    this.saveChance = machine.random.pick([0, 0, 0.01, 0.05]);
    this.crashChance = machine.random.pick([0, 0, 0.005, 0.03]);
  }

  async run() {
    const { random, violations } = this.machine;

    const acts = {
      prompt: () => this.prompt(),
      undo: () => this.send('/undo'),
      redo: () => this.send('/redo'),
      rewind: () => this.rewind(),
      thereAndBack: () => this.thereAndBack(),
      compact: () => this.compact(),
      save: () => this.save(),
      restart: () => this.settle(this.machine.restart()),
    };

    const weights = random.skew({
      prompt: 6,
      undo: 2,
      redo: 2,
      rewind: 3,
      thereAndBack: 3,
      compact: 0.5,
      save: 1,
      restart: 1,
    });

    await acts.restart();

    for (let left = 5 + random.below(20); left > 0 && violations.length === 0; left -= 1) {
      await acts[random.weighted(weights)]();
    }
  }

  private async prompt() {
    const { machine, upsets, expected } = this;
    const mark = machine.mark('input');
    const files = machine.project.state;
    const records = await this.send(mark);
    if (!records.some(({ type }) => type === 'input_queued')) return;

    const request = machine.requests.find((each) => JSON.stringify(each.messages).includes(mark));
    const context = request && contextBefore(mark, request);

    machine.check(
      !expected || !context || context === expected,
      'after a rewind, the request is what it was at that point',
      `${context}, not ${expected}`,
    );

    this.said.push({ mark, context, files, upsets });
    this.rewinds = [];
    this.expected = undefined;
  }

  private async compact() {
    await this.send('/compact');
    this.expected = undefined;
  }

  private async rewind() {
    const { random, project } = this.machine;
    const back = 1 + random.below(3);
    const scope = random.pick(['', '', ' files', ' chat']);
    const target = this.said.at(-back);
    const upsets = target?.upsets;
    const records = await this.send(`/rewind ${back}${scope}`);
    const rewound = records.find((record) => record.type === 'rewound');

    if (rewound?.to !== undefined) {
      this.said = this.said.slice(0, -back);
      this.expected = target?.context;
    }

    if (target && upsets === this.upsets && scope !== ' chat') {
      this.expect(project.state, target.files, 'a rewind puts the files back');
    }

    return rewound !== undefined;
  }

  private async thereAndBack() {
    const { project, random } = this.machine;
    const { upsets } = this;
    const before = project.state;

    const went = random.chance(0.5)
      ? await this.rewind()
      : (await this.send('/undo')).some(({ type }) => type === 'changes_reverted');

    if (!went) return;
    if (random.chance(0.3)) await this.settle(this.machine.restart());

    await this.send('/redo');
    if (upsets === this.upsets) this.expect(project.state, before, 'undo and redo change nothing');
  }

  private save() {
    this.savesLeft -= 1;
    this.upsets += 1;
    this.machine.trace(`the user saves ${this.machine.project.save()}`);
  }

  private expect(actual: string, wanted: string, invariant: string) {
    this.machine.check(actual === wanted, invariant, `${actual}, not ${wanted}`);
  }

  /** Resolves to what was stored meanwhile. */
  private async send(text: string, isRetry = false): Promise<StoredEvent[]> {
    const { machine } = this;
    const from = machine.records.length;
    const inputId = machine.mark('id');

    machine.trace(`${text}    ${machine.project.state}`);

    // Nobody saves two files in the moment that going back takes.
    if (!isRetry) this.savesLeft = text.startsWith('/') ? 1 : Infinity;
    await this.settle(machine.handle.submit({ inputId, parts: [{ type: 'text', text }] }), true);

    const records = machine.records.slice(from);
    const revert = machine.records.findLast((record) => record.type === 'changes_reverted');

    // Until it is finished, a moved text may be in no file, but only in a checkpoint.
    if (revert?.changes.length === 0) return this.send(text, true);

    // Once a file has been left alone, no earlier point can be reached exactly.
    if (records.some((record) => record.type === 'changes_reverted' && record.left)) {
      for (const said of this.said) said.upsets = NaN;
    }

    const { lostLines, state } = machine.project;
    machine.check(lostLines.length === 0, "no text of the user's is lost", state);

    for (const record of records) {
      if (record.type === 'rewound') this.follow(record.rewind !== undefined, record.to);

      if (record.type === 'input_settled' && 'failure' in record.outcome) {
        const { code, message } = record.outcome.failure;

        machine.check(code === 'invalid_input', 'nothing fails by itself', message);
      }
    }

    return records;
  }

  private follow(isRewind: boolean, to: number | undefined) {
    const before = isRewind ? void this.rewinds.push(this.said) : this.rewinds.pop();

    if (before && to !== undefined) [this.said, this.expected] = [before, undefined];
  }

  /** Lets all work come to its end. With `upset`, the user saves and the process dies meanwhile. */
  private async settle(work: Promise<unknown>, upset = false) {
    const { machine } = this;
    const { scheduler, random } = machine;

    const watch = (promise: Promise<unknown>) =>
      void promise.catch((error) =>
        machine.check(false, 'nothing fails by itself', messageOf(error)),
      );

    watch(work);

    for (await scheduler.settle(); !scheduler.isEmpty; await scheduler.settle()) {
      const maySave = upset && this.savesLeft > 0 && !machine.runsCommand;
      if (maySave && random.chance(this.saveChance)) this.save();

      if (upset && random.chance(this.crashChance)) {
        machine.trace('crash');
        this.upsets += 1;
        watch(machine.restart());
      } else {
        scheduler.step();
      }
    }
  }
}

/** One run, fixed by its seed. Resolves to the invariants that it broke. */
export async function simulateGoingBack(seed: number, print?: (line: string) => void) {
  const machine = new Machine(seed, print);

  await new User(machine).run();

  return machine.violations;
}
