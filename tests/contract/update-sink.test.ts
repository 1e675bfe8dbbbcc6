import { PassThrough } from 'node:stream';
import { describe, test } from '@jest/globals';
import { LineTransport } from '../../src/adapters/acp/line-transport.js';
import { Cancellables } from '../../src/adapters/acp/v2/cancellables.js';
import { V2UpdateSink } from '../../src/adapters/acp/v2/update-sink.js';
import { Redactor } from '../../src/domain/base/text/redactor.js';
import { textIn } from '../support/editor.js';
import { fits } from '../support/wire-schema.js';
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

function overAcpV2(): UpdateSinkSubject {
  const [input, output] = [new PassThrough(), new PassThrough()];
  const transport = new LineTransport({
    input,
    output,
    maxBytes: () => 1000,
    presentError: (error) => error,
  });
  const options = {
    sessionId: 'session_1',
    cancellables: new Cancellables(),
    redactor: new Redactor([]),
  };

  const received = async () => {
    const messages = String(output.read())
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line));

    return textIn(messages.filter(({ method, params }) => fits(2, method, false, params)));
  };

  return {
    sink: new V2UpdateSink(transport, options),
    received,
    disconnect: () => output.destroy(),
  };
}

describe.each([
  ['in memory', inMemory],
  ['over ACP', overAcp],
  ['over ACP v2', overAcpV2],
])('an update sink %s', (_, make) => {
  for (const { name, run } of updateSinkContract) test(name, () => run(make()));
});
