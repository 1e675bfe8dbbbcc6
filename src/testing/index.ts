// The package `berth-acp/testing`: in-memory adapters, and the contracts that every adapter keeps.
export { CountingIds } from '../adapters/memory/counting-ids.js';
export { FakeClock } from '../adapters/memory/fake-clock.js';
export { MemoryConfiguration } from '../adapters/memory/memory-configuration.js';
export { MemoryDisk } from '../adapters/memory/memory-disk.js';
export { MemoryFileSystem } from '../adapters/memory/memory-file-system.js';
export { MemoryTerminal } from '../adapters/memory/memory-terminal.js';
export { MemoryWeb } from '../adapters/memory/memory-web.js';
export { type Script, ScriptedModel } from '../adapters/memory/scripted-model.js';
export { type MemoryPorts, memoryPorts } from '../composition/memory-ports.js';

export { fileSystemContract } from './file-system.js';
export { grantStoreContract } from './grant-store.js';
export { localDiskContract } from './local-disk.js';
export { mcpContract } from './mcp.js';
export { modelContract } from './model.js';
export { terminalContract } from './terminal.js';
export { webContract } from './web.js';
export { storeContract } from './session-store.js';
export { ownershipContract, type OwnershipSubject } from './ownership.js';
