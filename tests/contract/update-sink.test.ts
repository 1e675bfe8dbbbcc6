import { describe, test } from '@jest/globals';
import { connectedSink } from '../support/acp-updates.js';
import { MemoryUpdateSink } from '../support/memory-update-sink.js';
import { updateSinkContract, type UpdateSinkSubject } from './suites/update-sink.js';

function inMemory(): UpdateSinkSubject {
  const sink = new MemoryUpdateSink();

  return { sink, received: async () => sink.text(), disconnect: () => sink.lose() };
}

function overAcp(): UpdateSinkSubject {
  const { sink, disconnect, notifications } = connectedSink();

  const received = async () =>
    (await notifications())
      .map(({ update }) =>
        update.sessionUpdate === 'agent_message_chunk' && update.content.type === 'text'
          ? update.content.text
          : '',
      )
      .join('');

  return { sink, received, disconnect };
}

describe.each([
  ['in memory', inMemory],
  ['over ACP', overAcp],
])('an update sink %s', (_, make) => {
  for (const { name, run } of updateSinkContract) test(name, () => run(make()));
});
