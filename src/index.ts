// The package `berth-acp`. Everything exported is a promise; docs/api-report.txt records it.
export { createBerth } from './composition/library.js';
export { defineTool } from './adapters/library/embedded-tool.js';
export { Failure } from './domain/base/failure.js';

export type {
  Berth,
  BerthOptions,
  Budget,
  Cursor,
  JsonSchema,
  OpenOptions,
  PermissionAnswer,
  PromptOptions,
  QuestionAnswer,
  ServeOptions,
  Session,
  SettingName,
  Turn,
} from './adapters/library/api.js';
export type {
  BerthEvent,
  HistoryEvent,
  OutputResult,
  PermissionRequest,
  Question,
  ToolCall,
  TurnResult,
} from './adapters/library/events.js';
export type {
  BuiltInToolName,
  Command,
  CommandBody,
  CommandContext,
  InputCheck,
  InputIssue,
  InputSchema,
  PermissionPolicy,
  Tool,
  ToolContext,
  ToolOutput,
  Verdict,
} from './adapters/library/extensions.js';
export type {
  Ports,
  RecordLog,
  RecordStorePort,
  SessionRecord,
  StoredRecords,
} from './adapters/library/ports.js';

export type { Display, ExitStatus, ToolKind } from './domain/base/events/cards.js';
export type {
  FieldValue,
  PermissionOption,
  QuestionField,
} from './domain/base/events/interactions.js';
export type { ContentPart } from './domain/base/events/messages.js';
export type {
  CustomPrompt,
  FailureInfo,
  Json,
  Mode,
  Notice,
  PlanEntry,
  StopReason,
  TokenUsage,
} from './domain/base/events/values.js';
export type { FailureCode, FailureOptions, KnownCode } from './domain/base/failure.js';
export type { Limits } from './domain/base/limits.js';
export type { Access } from './domain/permissions/access.js';
export type { Grant, Scope } from './ports/grant-store.js';
export type { ClockPort } from './ports/clock.js';
export type {
  Configuration,
  ConfigurationPort,
  Environment,
  Hook,
  McpServer,
  ModelSettings,
  ProjectOffer,
  Provider,
  ProviderApi,
  ProviderKeys,
  ServerSource,
  SettingsFile,
} from './ports/configuration.js';
export type { FileSystemPort, Page, PageRange, Replacement } from './ports/file-system.js';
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
export type {
  ElicitationReply,
  McpCall,
  McpConnection,
  McpListener,
  McpPort,
  McpProgress,
  McpPrompt,
  McpPromptMessage,
  McpResource,
  McpResourcePage,
  McpResult,
  McpSignIns,
  McpTool,
} from './ports/mcp.js';
export type {
  ModelBlock,
  ModelEvent,
  ModelInfo,
  ModelMessage,
  ModelPort,
  ModelReply,
  ModelRequest,
  ToolSpec,
} from './ports/model.js';
export type { SessionPage, SessionQuery, SessionSummary } from './ports/session-store.js';
export type { CommandRequest, RunningCommand, TerminalPort } from './ports/terminal.js';
export type { WebPage, WebPort, WebRedirect, WebResponse } from './ports/web.js';
