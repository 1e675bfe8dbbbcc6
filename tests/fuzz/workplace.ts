import assert from 'node:assert/strict';
import type { Adapters } from '../../src/composition/adapters.js';
import { createRuntime } from '../../src/composition/root-container.js';
import { createOffice, Desk } from '../adapters/host/desk.js';
import { flawIn } from '../simulation/invariants/requests.js';

/** An editor at the real core, and a model that answers everything. */
export function workplace(replaced: Partial<Adapters> = {}) {
  const office = createOffice();
  const runtime = createRuntime({ ...office.adapters, ...replaced });
  const desk = new Desk(office.adapters, runtime);

  office.model.script = () => 'Done.';

  async function prompt(text: string) {
    const answer = desk.prompt(text);
    const waiting = () => office.clock.advance(1000).then(() => undefined);

    for (let seconds = 0; seconds < 100; seconds += 1) {
      const outcome = await Promise.race([answer, waiting()]);
      if (outcome) return outcome;

      if (desk.dialog.choices.length > 0) desk.allow();
    }

    assert.fail(`${JSON.stringify(text.slice(0, 100))} was never answered.`);
  }

  async function leave() {
    await desk.connection.disconnect();
    await runtime.dispose();

    assert.deepEqual(office.model.requests.map(flawIn).filter(Boolean), []);
  }

  return { office, desk, prompt, leave };
}
