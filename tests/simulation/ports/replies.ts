import type { ScriptedStep } from '../../../src/adapters/memory/scripted-model.js';
import { Failure } from '../../../src/domain/base/failure.js';
import type { ModelRequest } from '../../../src/ports/model.js';
import type { World } from '../world.js';

const NAMES = ['ann', 'bob'];

const call = (name: string, args: unknown): ScriptedStep => ({ tool: { name, args } });

const delegate = (world: World, background: boolean, name = world.random.pick(NAMES)) =>
  call('delegate', { task: world.mark('task'), name, background });

const message = (world: World, to: string) =>
  call('send_message', { to, text: world.mark('mail') });

/** What a reply may do after its words. */
const ACTS = {
  command: (world) => call('run_command', { command: world.mark('run') }),
  backgroundCommand: (world) =>
    call('run_command', { command: world.mark('run'), background: true }),
  subagent: (world) => delegate(world, false),
  backgroundSubagent: (world) => delegate(world, true),
  subagentsSideBySide: (world) => NAMES.map((name) => delegate(world, false, name)),
  message: (world) => message(world, world.random.pick(['parent', ...NAMES])),
  // One of these tends to come just as the subagent ends.
  messagesToNewSubagent: (world) => [
    delegate(world, true, 'ann'),
    ...Array.from({ length: 1 + world.random.below(4) }, () => message(world, 'ann')),
  ],
  question: () => call('ask_user', { questions: [{ question: 'Which?', options: ['a', 'b'] }] }),
  read: () => call('read_file', { path: 'missing.txt' }),
  // Long enough to be previewed while it streams.
  plan: () =>
    call('update_plan', { entries: [{ content: 'step '.repeat(60), status: 'pending' }] }),
  brokenCall: () => call('run_command', '{"command":'),
  badStop: (world) => ({ stop: world.random.pick(['length', 'refusal'] as const) }),
} satisfies Record<string, (world: World) => ScriptedStep | ScriptedStep[]>;

export const REPLY_WEIGHTS: Record<keyof typeof ACTS, number> = {
  command: 4,
  backgroundCommand: 4,
  subagent: 2,
  backgroundSubagent: 4,
  subagentsSideBySide: 2,
  message: 3,
  messagesToNewSubagent: 2,
  question: 1,
  read: 1,
  plan: 1,
  brokenCall: 0.5,
  badStop: 0.5,
};

export function replyTo(request: ModelRequest, world: World): ScriptedStep[] {
  const { random, faults } = world;
  const words = () => `${world.mark('word')} `;
  const steps: ScriptedStep[] = [];

  if (random.chance(0.2)) steps.push({ thought: words() });
  for (let count = random.below(3); count > 0; count -= 1) steps.push({ text: words() });

  if (!faults.haveCeased && request.tools.length > 0 && random.chance(0.5)) {
    do steps.push(...[ACTS[random.weighted(world.replyWeights)](world)].flat());
    while (random.chance(0.3));
  } else if (request.system.includes('subagent "verifier')) {
    const verdicts = faults.haveCeased ? ['achieved'] : ['achieved', 'incomplete', 'blocked'];

    steps.push({ text: `\nVERDICT: ${random.pick(verdicts)}` });

    // This fails a turn that takes no more input, which hardly happens otherwise.
    if (!faults.haveCeased && random.chance(0.4)) {
      steps.push({ wait: world.scheduler.gate('the verifier gives up', 50) });
      steps.push({ fail: new Failure('model_rejected', 'The request was refused.') });
    }
  } else if (!faults.fails('model')) {
    steps.push({ text: words() });
  }

  return steps;
}
