import { perform } from '../../../src/domain/agent/call-route.js';
import { edit, run } from '../../support/permission-gate.js';

/** Performs an edit and a command, and notes each step. The one named `failing` throws. */
async function stepsTaken(failing?: string) {
  const steps: string[] = [];

  const take = (step: string) => {
    steps.push(step);
    if (step === failing) throw new Error(step);
  };

  await perform(
    {
      accesses: [edit('/w/a'), run('make')],

      async prepare() {
        take('prepare');

        return { run: async () => take('run') };
      },
    },
    {
      masks: () => take('masks'),
      guards: async () => take('guards'),
      place: async () => void take('place'),

      async excuse() {
        take('excuse');

        return async () => take('end of the excuse');
      },

      async checkpoint() {
        take('checkpoint');

        return async () => take('changes');
      },

      precheck: async ({ type }) => take(`rules for the ${type}`),
      authorize: async ({ type }) => take(`permission for the ${type}`),
    },
  ).catch(() => {});

  return steps;
}

const ROUTE = [
  'masks',
  'guards',
  'place',
  'rules for the edit',
  'rules for the command',
  'prepare',
  'permission for the edit',
  'permission for the command',
  'checkpoint',
  'excuse',
  'run',
  'end of the excuse',
  'changes',
];

test('every access passes the rules before anything is looked at or asked', async () => {
  expect(await stepsTaken()).toEqual(ROUTE);
});

test.each(ROUTE.slice(0, -4))('nothing follows a refusal at: %s', async (step) => {
  expect(await stepsTaken(step)).toEqual(ROUTE.slice(0, ROUTE.indexOf(step) + 1));
});

test.each(['run', 'end of the excuse'])(
  'changes are looked for after a failed %s',
  async (step) => {
    expect(await stepsTaken(step)).toEqual(ROUTE);
  },
);

test('the checkpoint ends also if the sandbox fails before the job', async () => {
  expect(await stepsTaken('excuse')).toEqual([...ROUTE.slice(0, -3), 'changes']);
});
