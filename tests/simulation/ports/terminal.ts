import type {
  MemoryCommand,
  MemoryTerminal,
} from '../../../src/adapters/memory/memory-terminal.js';
import { abortable } from '../../../src/domain/base/async.js';
import type { TerminalPort } from '../../../src/ports/terminal.js';
import type { World } from '../world.js';

/** Commands print and end when the scheduler lets them. */
export function simulatedTerminal(
  world: World,
  terminal: MemoryTerminal,
  sessionId: string,
): TerminalPort {
  const { faults, scheduler, random, ledger } = world;

  async function live(running: MemoryCommand) {
    await faults.pause('terminal', `${running.command} prints`);
    running.print('output\n');
    await scheduler.gate(`${running.command} ends`, random.pick([0, 0, 20, 300, 5000]));
    if (!running.isRunning) return;

    if (faults.fails('terminal')) running.lose(new Error('The terminal went away.'));
    else running.exit(random.below(2));
  }

  return {
    async start(request, signal) {
      const { command } = request;

      if (!signal.aborted) ledger.commandStarted(sessionId, command);
      await abortable(faults.pause('terminal', `start ${command}`), signal);
      if (faults.fails('terminal')) throw new Error('The terminal could not be made.');

      const running = await terminal.on(command, (own) => void live(own)).start(request, signal);
      let isKillSent = false;
      let hasEnded = false;

      const noteEnd = () => (hasEnded = true);
      void running.exited.then(noteEnd, noteEnd);

      return {
        terminalId: running.terminalId,
        exited: running.exited,

        async kill() {
          isKillSent = true;
          await faults.pause('terminal', `kill ${command}`);
          await running.kill();
        },

        release() {
          world.check(
            isKillSent || hasEnded,
            'a command ends or is killed before its release',
            command,
          );

          return running.release();
        },
      };
    },
  };
}
