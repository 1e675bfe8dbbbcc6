import { afterEach, describe, expect, test } from '@jest/globals';
import { call, until, useTrial } from '../support/trial.js';

const trial = useTrial();

describe('a subagent with a session id of its own', () => {
  // The editor goes first, or it might start another host.
  afterEach(async () => {
    await Promise.all(trial.agents.map((agent) => agent.quit()));
    await trial.cli(['host', 'stop']);
  });

  test.each([[['acp']], [['acp', '--shared']]])(
    'takes a cancel but no request, and is never listed (%j)',
    async (args) => {
      const chat = await trial.open({ args, capabilities: { subagents: {} } });
      const { agent } = chat;
      const turn = chat.turn([call('delegate', { task: 'Look around.' }), [{ hang: true }]]);

      await until(() => trial.model.requests.length === 2, "the child's request");
      const { sessionId } = await until(() => agent.updates('subagent_update')[0], 'the child');
      const params = { sessionId, cwd: trial.cwd, mcpServers: [], modeId: 'plan', title: 'Mine' };
      const prompt = [{ type: 'text', text: 'Hello' }];

      for (const verb of [
        'prompt',
        'load',
        'resume',
        'fork',
        'set_mode',
        'set_title',
        'close',
        'delete',
      ]) {
        await expect(agent.request(`session/${verb}`, { ...params, prompt })).rejects.toMatchObject(
          {
            code: -32602,
          },
        );
      }

      expect((await agent.request('session/list', {})).sessions).toMatchObject([
        { sessionId: chat.sessionId },
      ]);

      agent.notify('session/cancel', { sessionId });

      expect(await turn).toMatchObject({ stopReason: 'end_turn' });
      expect(agent.updates('subagent_update').at(-1).state).toEqual({
        state: 'idle',
        stopReason: 'cancelled',
      });
    },
  );
});
