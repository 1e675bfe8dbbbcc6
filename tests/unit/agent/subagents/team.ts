import type { ScriptedReply } from '../../../../src/adapters/memory/scripted-model.js';
import type { ModelRequest } from '../../../../src/ports/model.js';
import { calls, createCore } from '../../../support/core.js';

export const isChild = (request: ModelRequest) => request.cacheKey.startsWith('agent');

export async function team(parent: ScriptedReply[], child: ScriptedReply[], limits = {}) {
  const core = createCore(limits);

  core.model.script = (request) => (isChild(request) ? child : parent).shift() ?? 'Done.';

  const chat = await core.open();
  const input = await chat.send('Secret plan.');

  const parentRequests = () => core.model.requests.filter((request) => !isChild(request));
  const childRequests = () => core.model.requests.filter(isChild);

  return { core, chat, input, parentRequests, childRequests };
}

export const inBackground = calls('delegate', {
  task: 'Count.',
  name: 'counter',
  background: true,
});
