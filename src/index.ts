// The package `berth-acp`. Everything exported is a promise; docs/api-report.txt records it.
export { createBerth } from './composition/library.js';
export { defineTool } from './adapters/library/embedded-tool.js';
export { Failure } from './domain/base/failure.js';

export type {
  Berth,
  BerthOptions,
  Cursor,
  OpenOptions,
  ServeOptions,
  Session,
  Turn,
} from './adapters/library/api.js';
export type {
  BerthEvent,
  PermissionRequest,
  Question,
  ToolCall,
  TurnResult,
} from './adapters/library/events.js';
export type {
  Command,
  PermissionPolicy,
  Tool,
  ToolContext,
} from './adapters/library/extensions.js';
export type { Ports, RecordLog, RecordStorePort, SessionRecord } from './adapters/library/ports.js';

export type { Display, ExitStatus, ToolKind } from './domain/base/events/cards.js';
export type {
  FieldValue,
  PermissionOption,
  QuestionField,
} from './domain/base/events/interactions.js';
export type { ContentPart } from './domain/base/events/messages.js';
export type {
  CustomPrompt,
  Json,
  Mode,
  Notice,
  PlanEntry,
  StopReason,
  TokenUsage,
} from './domain/base/events/values.js';
export type { Limits } from './domain/base/limits.js';
export type { Access } from './domain/permissions/access.js';
export type { Grant } from './ports/grant-store.js';
export type { ClockPort } from './ports/clock.js';
export type {
  Configuration,
  ConfigurationPort,
  Environment,
  McpServer,
} from './ports/configuration.js';
export type { FileSystemPort, Replacement } from './ports/file-system.js';
export type { GrantStorePort } from './ports/grant-store.js';
export type { IdPort } from './ports/ids.js';
export type {
  EntryKind,
  Image,
  LocalDiskPort,
  SavedText,
  SearchMatch,
  SearchQuery,
} from './ports/local-disk.js';
export type { LoggerPort, LogLevel } from './ports/logger.js';
export type { McpPort } from './ports/mcp.js';
export type { ModelEvent, ModelInfo, ModelPort, ModelReply, ModelRequest } from './ports/model.js';
export type { SessionPage, SessionQuery } from './ports/session-store.js';
export type { CommandRequest, RunningCommand, TerminalPort } from './ports/terminal.js';
export type { WebPort, WebResponse } from './ports/web.js';
