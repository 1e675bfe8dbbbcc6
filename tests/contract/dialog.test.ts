import { agent, client } from '@agentclientprotocol/sdk/unstable';
import { describe, test } from '@jest/globals';
import { AcpDialog } from '../../src/adapters/acp/dialog.js';
import { toSubject } from '../../src/adapters/acp/v1/tool-call.js';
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

function overAcp(user: User) {
  const editor = client()
    .onRequest('session/request_permission', async () => {
      const { choose: optionId } = await user.act();

      return { outcome: optionId ? { outcome: 'selected', optionId } : { outcome: 'cancelled' } };
    })
    .onRequest('elicitation/create', async () => {
      const { fill } = await user.act();
      if (fill?.type === 'answered') return { action: 'accept', content: fill.values };

      return { action: fill?.type === 'declined' ? 'decline' : 'cancel' };
    });

  const link = agent().connect(editor);

  return {
    dialog: new AcpDialog(
      link.client,
      { clientCapabilities: { elicitation: { form: {} } } },
      toSubject,
    ),
    close: () => link.close(),
  };
}

describe.each([
  ['MemoryDialog', inMemory],
  ['AcpDialog', overAcp],
])('%s', (_, open) => {
  test.each(dialogContract)('$name', async ({ run }) => {
    const user = new User();
    const { dialog, close } = open(user);

    await run({ dialog, behave: (behaviour) => (user.behaviour = behaviour) }).finally(close);
  });
});
