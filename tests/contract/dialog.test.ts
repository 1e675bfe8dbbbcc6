import * as v2 from '@agentclientprotocol/sdk/experimental/v2/unstable';
import { agent, client } from '@agentclientprotocol/sdk/unstable';
import { describe, test } from '@jest/globals';
import { AcpDialog } from '../../src/adapters/acp/dialog.js';
import { toSubject } from '../../src/adapters/acp/v1/tool-call.js';
import { toSubject as toV2Subject } from '../../src/adapters/acp/v2/tool-calls.js';
import { Deferred } from '../../src/domain/base/async.js';
import { MemoryDialog } from '../support/memory-dialog.js';
import { dialogContract, type UserBehaviour } from './suites/dialog.js';

class User {
  behaviour: UserBehaviour = 'wait';

  async act() {
    if (this.behaviour === 'fail') throw new Error('No window');

    return this.behaviour === 'wait' ? new Promise<never>(() => {}) : this.behaviour;
  }
}

function inMemory(user: User) {
  const dialog = new MemoryDialog(true);

  dialog.onChoice = ({ reply }) =>
    user.act().then(({ choose }) => reply.resolve(choose), reply.reject);
  dialog.onForm = ({ reply }) => user.act().then(({ fill }) => reply.resolve(fill!), reply.reject);

  return { dialog, close: () => {} };
}

async function permit(user: User) {
  const { choose: optionId } = await user.act();

  return optionId
    ? ({ outcome: { outcome: 'selected', optionId } } as const)
    : ({ outcome: { outcome: 'cancelled' } } as const);
}

async function elicit(user: User) {
  const { fill } = await user.act();
  if (fill?.type === 'answered') return { action: 'accept', content: fill.values } as const;

  return fill?.type === 'declined'
    ? ({ action: 'decline' } as const)
    : ({ action: 'cancel' } as const);
}

const EDITOR = { clientCapabilities: { elicitation: { form: {} } } };

function overAcp(user: User) {
  const editor = client()
    .onRequest('session/request_permission', () => permit(user))
    .onRequest('elicitation/create', () => elicit(user));
  const link = agent().connect(editor);

  return { dialog: new AcpDialog(link.client, EDITOR, toSubject), close: () => link.close() };
}

async function overAcpV2(user: User) {
  const hello = { protocolVersion: 2, info: { name: 'test', version: '1' } };
  const linked = new Deferred<v2.AgentContext>();

  const berth = v2
    .agent()
    .onRequest('initialize', () => hello)
    .onConnect((link) => linked.resolve(link.client));
  const link = v2
    .client()
    .onRequest('session/request_permission', () => permit(user))
    .onRequest('elicitation/create', () => elicit(user))
    .connect(berth);

  await link.agent.request('initialize', hello);

  return {
    dialog: new AcpDialog(await linked.promise, EDITOR, toV2Subject),
    close: () => link.close(),
  };
}

describe.each([
  ['MemoryDialog', inMemory],
  ['AcpDialog', overAcp],
  ['AcpDialog in v2', overAcpV2],
])('%s', (_, open) => {
  test.each(dialogContract)('$name', async ({ run }) => {
    const user = new User();
    const { dialog, close } = await open(user);

    await run({ dialog, behave: (behaviour) => (user.behaviour = behaviour) }).finally(close);
  });
});
