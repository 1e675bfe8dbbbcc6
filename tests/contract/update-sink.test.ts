import { describe, test } from '@jest/globals';
import { MemoryUpdateSink } from '../../src/adapters/memory/memory-update-sink.js';
import { updateSinkContract, type UpdateSinkSubject } from '../../src/testing/update-sink.js';
import { connectedSink } from '../support/acp-updates.js';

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
