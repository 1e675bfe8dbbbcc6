import type { Editor } from './editor.js';
import type { World } from './world.js';

interface Scene {
  readonly world: World;
  readonly editor: Editor;
  readonly sessionId: string;
}

const ASIDES = ['/status', '/cost', '/tasks', '/btw', '/help'];
const CONTROLS = ['/tasks stop all', '/goal pause', '/goal clear', '/goal status'];

/** Sends an input that lets work start again after a Stop. */
function speak({ world, editor, sessionId }: Scene, before = '', after = '') {
  const mark = world.mark('input');

  world.ledger.of(sessionId).userSpoke();

  return editor.send(sessionId, before + mark + after, mark);
}

function command({ world, editor, sessionId }: Scene, name: string) {
  const mark = world.mark('input');

  return editor.send(sessionId, name + mark, mark);
}

function reopen({ editor, sessionId }: Scene, replay: boolean) {
  return editor.open({ kind: 'existing', sessionId }, replay);
}

/** What a user, an editor or the machine can do at any moment, and how often. */
export const OPERATIONS = {
  prompt: [10, (scene) => speak(scene)],

  steer: [
    3,
    ({ world, editor, sessionId }) => {
      world.ledger.of(sessionId).userSpoke();

      return editor.steer(sessionId, world.mark('input'), world.random.chance(0.3));
    },
  ],

  shell: [2, (scene) => command(scene, '!')],
  aside: [1, (scene) => command(scene, `${scene.world.random.pick(ASIDES)} `)],
  rewrite: [1, (scene) => speak(scene, scene.world.random.pick(['/compact ', '/clear ']))],
  goal: [2, (scene) => speak(scene, '/goal ', scene.world.random.pick(['', ' --budget 3k']))],

  control: [
    1,
    ({ world, editor, sessionId }) => editor.send(sessionId, world.random.pick(CONTROLS), ''),
  ],

  resumeGoal: [
    0.5,
    ({ world, editor, sessionId }) => {
      world.ledger.of(sessionId).userSpoke();

      return editor.send(sessionId, '/goal resume', '');
    },
  ],

  retry: [
    2,
    ({ world, editor, sessionId }) => {
      const history = world.ledger.of(sessionId);
      const message = world.random.pick(history.keyed);
      if (!message) return undefined;

      message.wasRetried = true;
      history.userSpoke();

      return editor.submit(sessionId, message, false);
    },
  ],

  cancelCall: [
    1.5,
    ({ world, editor, sessionId }) => {
      const latest = world.ledger.of(sessionId).all('tool_called').slice(-3);

      return editor.cancelCall(sessionId, world.random.pick(latest)?.card.callId ?? 'nothing');
    },
  ],

  cancel: [
    4,
    ({ world, editor, sessionId }) =>
      world.ledger.of(sessionId).pressStop(() => editor.cancel(sessionId)),
  ],

  cancelOnePrompt: [
    1,
    ({ world, editor }) => {
      world.trace('cancel one prompt');
      if (editor.withdrawals.size > 0) world.random.pick([...editor.withdrawals]).abort();
    },
  ],

  cancelSubagent: [
    1,
    ({ world, editor, sessionId }) =>
      editor.cancel(world.random.pick(world.ledger.of(sessionId).subagentIds) ?? 'nobody'),
  ],

  setMode: [
    2,
    ({ world, editor, sessionId }) =>
      editor.configure(sessionId, 'mode', world.random.pick(['yolo', 'yolo', 'default', 'plan'])),
  ],

  setModel: [
    0.5,
    ({ editor, sessionId }) => editor.configure(sessionId, 'model', 'scripted/other'),
  ],
  retitle: [0.5, ({ editor, sessionId }) => editor.retitle(sessionId)],

  create: [0.5, ({ editor }) => editor.open({ kind: 'new' }, false)],
  fork: [0.5, ({ editor, sessionId }) => editor.open({ kind: 'fork', sessionId }, false)],
  load: [1.5, (scene) => reopen(scene, true)],
  resume: [0.5, (scene) => reopen(scene, false)],
  close: [1, ({ editor, sessionId }) => editor.end(sessionId, 'close')],
  delete: [0.2, ({ editor, sessionId }) => editor.end(sessionId, 'delete')],

  reconnect: [
    0.7,
    ({ world, editor }) => {
      void editor.disconnect();
      world.connect();
    },
  ],

  restart: [
    0.7,
    ({ world }) => {
      void world.shutDown();
      world.start();
    },
  ],

  crash: [1.5, ({ world }) => world.crash()],
} satisfies Record<string, [weight: number, perform: (scene: Scene) => unknown]>;

export type Operation = keyof typeof OPERATIONS;

export const OPERATION_WEIGHTS = Object.fromEntries(
  Object.entries(OPERATIONS).map(([name, [weight]]) => [name, weight]),
) as Record<Operation, number>;

/** Starts the operation. An editor that lacks the session mostly asks for it first. */
export function perform(world: World, operation: Operation) {
  const { random, ledger } = world;
  const editor = random.pick(world.connectedEditors);
  const known = ledger.sessions.filter((history) => history.isKnown);
  const sessionId = (random.chance(0.7) ? known[0] : random.pick(known))?.sessionId;

  if (sessionId === undefined) return void editor.open({ kind: 'new' }, false);

  const scene = { world, editor, sessionId };
  const view = editor.views.get(sessionId);
  const isOpen = view?.state === 'open' && !view.isCutOff;

  if (!isOpen && operation !== 'crash' && random.chance(0.8)) {
    void reopen(scene, random.chance(0.8));
    if (random.chance(0.5)) return;
  }

  if (operation === 'crash') world.trace('crash');
  void OPERATIONS[operation][1](scene);
}
