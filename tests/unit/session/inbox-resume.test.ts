import { describe, expect, test } from '@jest/globals';
import { FakeClock } from '../../../src/adapters/memory/fake-clock.js';
import type { ResumeState } from '../../../src/domain/base/events/values.js';
import { Failure } from '../../../src/domain/base/failure.js';
import { DEFAULT_LIMITS } from '../../../src/domain/base/limits.js';
import {
  InboxResume,
  type TurnObserver,
  type Work,
} from '../../../src/domain/session/inbox-resume.js';
import { retryDelayMs } from '../../../src/domain/session/inbox-resume.js';

const busy = new Failure('model_unavailable', 'Busy.', { retryable: true });

function setUp() {
  const clock = new FakeClock();
  const states: ResumeState[] = [];
  const turns: { work: Work; observer: TurnObserver; abortedWith?: Failure }[] = [];
  const world = { waiting: undefined as Work | Error | undefined, isRunning: false };

  const resume = new InboxResume({
    sessionId: 'session_1',
    clock,
    limits: DEFAULT_LIMITS,
    publish: (state) => states.push(state),
    turns: {
      findWork(retry) {
        if (world.waiting instanceof Error) throw world.waiting;

        return world.isRunning ? undefined : (world.waiting ?? (retry ? 'inbox' : undefined));
      },
      start(work, observer) {
        const turn: (typeof turns)[number] = { work, observer };

        Object.assign(world, { waiting: undefined, isRunning: true });
        turns.push(turn);

        return (failure) => (turn.abortedWith = failure);
      },
    },
  });

  const arrive = (work: Work | Error) => {
    world.waiting = work;
    resume.inputArrived(work === 'prompt' ? 'user' : 'elsewhere');
  };

  const conclude = (failure?: Failure) => turns.at(-1)!.observer.concluded(failure);

  const free = () => {
    world.isRunning = false;
    resume.wake();
  };

  const end = (failure?: Failure) => {
    conclude(failure);
    free();
  };

  const phases = () => states.map(({ phase, attempt }) => `${phase} ${attempt}`);

  return { clock, states, turns, world, resume, arrive, conclude, free, end, phases };
}

describe('starting turns', () => {
  test('starts one turn at a time, and the next when the first has cleaned up', () => {
    const { turns, arrive, conclude, free } = setUp();

    arrive('inbox');
    arrive('inbox');
    conclude();
    expect(turns).toHaveLength(1);

    free();
    expect(turns).toHaveLength(2);
  });

  test('publishes nothing and keeps no timer when all goes well', () => {
    const { clock, states, arrive, end } = setUp();

    arrive('inbox');
    end();

    expect([states, clock.pendingTimers]).toEqual([[], 0]);
  });
});

describe('retries', () => {
  test('makes four attempts, waiting about 1, 2 and 4 seconds, then gives up', async () => {
    const { clock, states, turns, arrive, end, phases } = setUp();

    arrive('inbox');

    for (const [index, wait] of [1000, 2000, 4000].entries()) {
      end(busy);

      const { delayMs = 0 } = states.at(-1)!;
      expect(Math.abs(delayMs - wait)).toBeLessThanOrEqual(wait / 5);

      await clock.advance(delayMs - 1);
      expect(turns).toHaveLength(index + 1);
      await clock.advance(1);
    }

    end(busy);

    expect(phases()).toEqual([
      'retry_scheduled 2',
      'retry_scheduled 3',
      'retry_scheduled 4',
      'exhausted 4',
    ]);
    expect(states.at(-1)).toMatchObject({ maxAttempts: 4, failure: { code: 'model_unavailable' } });
    expect([turns.length, clock.pendingTimers]).toEqual([4, 0]);
  });

  test('derives the jitter from the session and the attempt', () => {
    const delays = Array.from({ length: 200 }, (_, index) =>
      retryDelayMs(`session_${index}`, 2, 1000),
    );

    expect(retryDelayMs('session_7', 2, 1000)).toBe(delays[7]);
    expect(new Set(delays).size).toBeGreaterThan(100);
    expect(delays.every((delay) => delay >= 800 && delay <= 1200)).toBe(true);
  });

  test('reports recovery once, at the first output of a retry', async () => {
    const { clock, turns, arrive, end, phases } = setUp();

    arrive('inbox');
    end(busy);
    await clock.advance(1200);
    turns[1].observer.producedOutput();
    end();

    expect(phases()).toEqual(['retry_scheduled 2', 'recovered 2']);
  });

  test.each<[string, Work, Failure, boolean]>([
    ['a failure that is not retryable', 'inbox', new Failure('model_rejected', 'No.'), false],
    ['a turn that showed output', 'inbox', busy, true],
    ["a goal's turn", 'goal', busy, false],
  ])('does not retry %s', async (_name, work, failure, hasOutput) => {
    const { clock, turns, arrive, end, phases } = setUp();

    arrive(work);
    if (hasOutput) turns[0].observer.producedOutput();
    end(failure);
    await clock.advance(200_000);

    expect([phases(), turns.length]).toEqual([['failed 1'], 1]);
  });

  test('lets further entries wait out the back-off, but not the user', async () => {
    const { clock, turns, arrive, end } = setUp();

    arrive('inbox');
    end(busy);
    arrive('inbox');
    expect(turns).toHaveLength(1);

    arrive('prompt');
    end();
    await clock.advance(200_000);

    expect(turns.map(({ work }) => work)).toEqual(['inbox', 'prompt']);
  });

  test.each([
    ['recovered 2', undefined],
    ['failed 2', busy],
  ])("reports %s when the user's turn stands in for a retry", (outcome, failure) => {
    const { arrive, end, phases } = setUp();

    arrive('inbox');
    end(busy);
    arrive('prompt');
    end(failure);

    expect(phases()).toEqual(['retry_scheduled 2', outcome]);
  });

  test('fails the running attempt at one deadline for all of them', async () => {
    const { clock, turns, arrive, end, phases } = setUp();

    arrive('inbox');
    await clock.advance(100_000);
    end(busy);
    await clock.advance(20_000);

    expect(turns[1].abortedWith?.code).toBe('timeout');
    end(turns[1].abortedWith);
    expect(phases()).toEqual(['retry_scheduled 2', 'exhausted 2']);
  });

  test('drops the deadline at the first output', async () => {
    const { clock, turns, arrive } = setUp();

    arrive('inbox');
    turns[0].observer.producedOutput();
    await clock.advance(500_000);

    expect(turns[0].abortedWith).toBeUndefined();
  });
});

describe('holding', () => {
  test('after a failure, leaves waiting entries until new input comes', () => {
    const { turns, arrive, end } = setUp();

    arrive('prompt');
    arrive('inbox');
    end(busy);
    expect(turns).toHaveLength(1);

    arrive('inbox');
    expect(turns).toHaveLength(2);
  });

  test('does not swallow input that arrives while a failed turn cleans up', () => {
    const { turns, arrive, conclude, free } = setUp();

    arrive('goal');
    conclude(busy);
    arrive('inbox');
    free();

    expect(turns).toHaveLength(2);
  });

  test('does not swallow input that follows a failed search for work', () => {
    const { turns, arrive, phases } = setUp();

    arrive(new Error('Broken.'));
    arrive('inbox');

    expect([phases(), turns.length]).toEqual([['failed 1'], 1]);
  });

  test('after a stop, calls off the retry and waits for the user alone', async () => {
    const { clock, turns, resume, arrive, end } = setUp();

    arrive('inbox');
    end(busy);
    resume.stop();
    arrive('inbox');
    await clock.advance(200_000);
    expect(turns).toHaveLength(1);

    arrive('prompt');
    expect(turns).toHaveLength(2);
  });

  test('ignores what a stopped turn still reports', () => {
    const { clock, states, turns, resume, arrive, end } = setUp();

    arrive('inbox');
    resume.stop();
    arrive('prompt');
    end(busy);

    expect([states, turns.length, clock.pendingTimers]).toEqual([[], 2, 0]);
  });

  test('never starts again once disposed of', () => {
    const { clock, turns, resume, arrive, end } = setUp();

    arrive('inbox');
    end(busy);
    resume.dispose();
    resume.stop();
    arrive('prompt');

    expect([turns.length, clock.pendingTimers]).toEqual([1, 0]);
  });
});
