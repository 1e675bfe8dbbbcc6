import type { Random } from './random.js';

interface Task {
  readonly label: string;
  readonly dueAt: number;
  readonly run: () => void;
}

/** Holds everything that waits, on simulated time. Of the tasks that are due, any may go next. */
export class Scheduler {
  now = 0;
  private tasks: Task[] = [];

  constructor(
    private readonly random: Random,
    private readonly trace: (line: string) => void,
  ) {}

  get isEmpty() {
    return this.tasks.length === 0;
  }

  get hasDueTask() {
    return this.tasks.some((task) => task.dueAt <= this.now);
  }

  /** Returns how to call it off. */
  after(ms: number, label: string, run: () => void) {
    const task = { label, dueAt: this.now + ms, run };

    this.tasks.push(task);

    return () => this.remove(task);
  }

  /** Resolves when the scheduler chooses, and no sooner than in `ms`. */
  gate(label: string, ms = 0) {
    return new Promise<void>((resolve) => this.after(ms, label, resolve));
  }

  /** Runs one task. Time moves only if none is due. */
  step() {
    this.now = Math.max(this.now, Math.min(...this.tasks.map((task) => task.dueAt)));

    const task = this.random.pick(this.tasks.filter(({ dueAt }) => dueAt <= this.now));

    this.remove(task);
    this.trace(`  ${task.label}`);
    task.run();
  }

  /** Lets all run that waits only for promises: a tick queued by a microtask follows the last. */
  async settle() {
    await Promise.resolve();
    await new Promise((resolve) => process.nextTick(resolve));
  }

  /** Whatever was waiting never wakes, which is what a crash does to a program. */
  dropAll() {
    this.tasks = [];
  }

  private remove(task: Task) {
    const index = this.tasks.indexOf(task);

    if (index >= 0) this.tasks.splice(index, 1);
  }
}
