import { CountingIds } from '../../src/adapters/memory/counting-ids.js';
import { FakeClock } from '../../src/adapters/memory/fake-clock.js';
import { MemoryConfiguration } from '../../src/adapters/memory/memory-configuration.js';
import { MemoryDisk } from '../../src/adapters/memory/memory-disk.js';
import { MemoryFileLocks } from '../../src/adapters/memory/memory-file-locks.js';
import { MemoryFileSystem } from '../../src/adapters/memory/memory-file-system.js';
import { MemoryGrantStore } from '../../src/adapters/memory/memory-grant-store.js';
import { MemoryLogger } from '../../src/adapters/memory/memory-logger.js';
import { MemoryTerminal } from '../../src/adapters/memory/memory-terminal.js';
import { MemoryTree } from '../../src/adapters/memory/memory-tree.js';
import { SCRIPTED_MODEL, ScriptedModel } from '../../src/adapters/memory/scripted-model.js';
import type { Adapters } from '../../src/composition/adapters.js';
import { DEFAULT_LIMITS, type Limits } from '../../src/domain/base/limits.js';
import { Redactor } from '../../src/domain/base/text/redactor.js';
import { FaultyStore } from './faulty-store.js';
import { MemoryCheckpoints } from './memory-checkpoints.js';
import { memoryDecoder } from './memory-decoder.js';
import { MemoryEntries } from './memory-entries.js';
import { MemoryMcp } from './memory-mcp.js';
import { MemoryOutputStore } from './memory-output-store.js';

/** The fakes behind the ports, for a test to script and to look at. */
interface MemoryAdapters extends Adapters {
  readonly clock: FakeClock;
  readonly logger: MemoryLogger;
  readonly store: FaultyStore;
  readonly configurations: MemoryConfiguration;
  readonly outputs: MemoryOutputStore;
  readonly checkpoints: MemoryCheckpoints;
  readonly tree: MemoryTree;
  readonly terminal: MemoryTerminal;
  readonly model: ScriptedModel;
  readonly mcp: MemoryMcp;
}

/** A machine that exists only in memory. */
export function memoryAdapters(overrides: Partial<Limits> = {}): MemoryAdapters {
  const limits = { ...DEFAULT_LIMITS, ...overrides };
  const clock = new FakeClock();
  const tree = new MemoryTree();
  const terminal = new MemoryTerminal();
  const model = new ScriptedModel();
  const mcp = new MemoryMcp();
  const checkpoints = new MemoryCheckpoints(tree, limits);

  return {
    clock,
    tree,
    terminal,
    model,
    mcp,
    checkpoints,
    limits,
    ids: new CountingIds(),
    logger: new MemoryLogger(),
    store: new FaultyStore(clock),
    outputs: new MemoryOutputStore(tree),
    grants: new MemoryGrantStore(),
    configurations: new MemoryConfiguration({ model: SCRIPTED_MODEL.id, limits }),
    disk: new MemoryDisk(tree),
    entries: new MemoryEntries(tree),
    locks: new MemoryFileLocks(),
    redactor: new Redactor(),
    isWindows: false,
    modelsFor: () => model,
    filesFor: () => new MemoryFileSystem(tree),
    decoderFor: memoryDecoder,
    terminalFor: () => terminal,
    checkpointsFor: ({ sessionId }) => checkpoints.of(sessionId),
    mcpFor: () => mcp,
  };
}
