import assert from 'node:assert/strict';
import type { Adapters } from '../../src/composition/adapters.js';
import { createRuntime } from '../../src/composition/root-container.js';
import { createMemoryHost, TestClient } from '../adapters/host/memory-host.js';
import { flawIn } from '../simulation/invariants/requests.js';

/** An editor at the real core, and a model that answers everything. */
export function createTestSession(replaced: Partial<Adapters> = {}) {
  const fakes = createMemoryHost();
  const runtime = createRuntime({ ...fakes.adapters, ...replaced });
  const client = new TestClient(fakes.adapters, runtime);

  fakes.model.script = () => 'Done.';

  async function prompt(text: string) {
    const answer = client.prompt(text);
    const waiting = () => fakes.clock.advance(1000).then(() => undefined);

    for (let seconds = 0; seconds < 100; seconds += 1) {
      const outcome = await Promise.race([answer, waiting()]);
      if (outcome) return outcome;

      if (client.dialog.choices.length > 0) client.allow();
    }

    assert.fail(`${JSON.stringify(text.slice(0, 100))} was never answered.`);
  }

  async function leave() {
    await client.connection.disconnect();
    await runtime.dispose();

    assert.deepEqual(fakes.model.requests.map(flawIn).filter(Boolean), []);
  }

  return { fakes, client, prompt, leave };
}
