// The package `berth-acp/testing`: in-memory adapters, and the contracts that every adapter keeps.
export { CountingIds } from '../adapters/memory/counting-ids.js';
export { FakeClock } from '../adapters/memory/fake-clock.js';
export { MemoryConfiguration } from '../adapters/memory/memory-configuration.js';
export { MemoryDisk } from '../adapters/memory/memory-disk.js';
export { MemoryFileSystem } from '../adapters/memory/memory-file-system.js';
export { type LogLine, MemoryLogger } from '../adapters/memory/memory-logger.js';
export { type Entry, type FileContent, MemoryTree } from '../adapters/memory/memory-tree.js';
export {
  MemoryTerminal,
  type CommandScript,
  type Fault,
  MemoryCommand,
  type TerminalStep,
} from '../adapters/memory/memory-terminal.js';
export { MemoryWeb } from '../adapters/memory/memory-web.js';
export {
  type Script,
  ScriptedModel,
  type ScriptedCall,
  type ScriptedReply,
  type ScriptedStep,
} from '../adapters/memory/scripted-model.js';
export { type MemoryPorts, memoryPorts } from '../composition/memory-ports.js';

export { fileSystemContract, type FileSystemSubject } from './file-system.js';
export { grantStoreContract } from './grant-store.js';
export { localDiskContract, type LocalDiskSubject } from './local-disk.js';
export { mcpContract, type McpSubject } from './mcp.js';
export { modelContract, type ContractStep, type ModelCase, type ModelSubject } from './model.js';
export { terminalContract, type TerminalSubject } from './terminal.js';
export { webContract, type WebSubject } from './web.js';
export { storeContract, type StoreSubject } from './session-store.js';
export { ownershipContract, type OwnershipSubject } from './ownership.js';
