import { expect, test } from '@jest/globals';
import type { Limits } from '../../../src/domain/base/limits.js';
import { calls } from '../../support/core.js';
import { createMemoryHost, type TestClient } from './memory-host.js';

const plan = (content: string) =>
  calls('update_plan', { entries: [{ content, status: 'pending' }] });
const repliesOn = ({ screen }: TestClient) => screen.text().match(/Reply \d/g);

/** What the editor shows beside the transcript. */
function statusOn({ screen }: TestClient) {
  const cursors = new Set(screen.ofType('cursor').map(({ cursorId }) => cursorId));

  for (const { cursorId, isActive } of screen.ofType('cursor_changed')) {
    cursors[isActive ? 'add' : 'delete'](cursorId);
  }

  return {
    plan: screen.ofType('plan').at(-1)?.entries,
    usage: screen.ofType('usage').at(-1),
    title: screen.ofType('title').at(-1)?.title,
    cursors: [...cursors].sort(),
  };
}

async function twoEditors(limits: Partial<Limits> = {}) {
  const host = createMemoryHost({ snapshotBytes: 1, ...limits });
  const first = await host.openClient();
  const second = await host.openClient(first.sessionId);

  host.model.script = [plan('early'), 'Reply 1', plan('late'), 'Reply 2', 'Reply 3'];

  const send = async (...prompts: string[]) => {
    for (const prompt of prompts) expect(await first.prompt(prompt)).toBe('end_turn');
    await host.settle();
  };

  return { ...host, first, second, send };
}

test.each([
  [['/rewind 1'], 'early', ['Reply 1']],
  [['/rewind 1', '/redo'], 'late', ['Reply 1', 'Reply 2']],
])(
  'after %j, every editor has the same plan, usage and cursors',
  async (commands, step, replies) => {
    const { first, second, send, openClient } = await twoEditors();

    await send('One', 'Two', ...commands);

    const late = await openClient(first.sessionId);

    expect(second.screen.text('user')).toBe(`OneTwo${commands.join('')}`);
    expect(second.screen.text()).toBe(first.screen.text());
    expect([late.screen.text('user'), late.screen.text()]).toEqual([
      ['One', 'Two'].slice(0, replies.length).join(''),
      replies.join(''),
    ]);

    expect(statusOn(late)).toMatchObject({ plan: [{ content: step }], title: 'One' });
    expect(statusOn(late).cursors).toHaveLength(replies.length);
    expect([statusOn(first), statusOn(second)]).toEqual([statusOn(late), statusOn(late)]);
  },
);

test('an editor that fell behind catches up across snapshots and a rewind', async () => {
  const { first, second, send, settle, network } = await twoEditors({
    hostBacklogEvents: 2,
    hostRangeBytes: 600,
    updateQueueItems: 2,
  });

  second.screen.pause();
  await send('One', 'Two', '/rewind 1', 'Three');
  second.screen.resume();
  await settle();

  expect(repliesOn(second)).toEqual(['Reply 1', 'Reply 2', 'Reply 3']);
  expect(statusOn(second)).toEqual(statusOn(first));
  expect(network.frames.filter(({ text }) => text.includes('"looseEnds"'))).toEqual([]);
});

test('a rewind in the middle of a replay follows that replay', async () => {
  const { first, second, send, settle, network } = await twoEditors({ hostRangeBytes: 600 });
  let rewound: Promise<string> | undefined;

  await send('One', 'Two');
  network.fate = ({ method }) => {
    if (method === 'session/read') rewound ??= first.prompt('/rewind 1');

    return undefined;
  };

  await second.open(first.sessionId);
  await rewound;
  await settle();

  expect(second.screen.text()).toBe(first.screen.text());
  expect(statusOn(second)).toEqual(statusOn(first));
});

test('a link that is cut as a rewind is announced loses nothing', async () => {
  const { first, second, send, network } = await twoEditors();

  await send('One', 'Two');
  network.once('cut', ({ text }) => text.includes('"rewound"'));
  await send('/rewind 1', 'Three');

  expect(network.wires).toHaveLength(3);
  expect(first.screen.text().match(/Went back/g)).toHaveLength(1);
  expect(second.screen.text()).toBe(first.screen.text());
  expect(statusOn(second)).toEqual(statusOn(first));
});
