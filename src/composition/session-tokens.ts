// The keys of a session's parts that are no class, and that several of its modules need.
import type { Caller } from '../domain/agent/agent-run.js';
import type { Limits } from '../domain/base/limits.js';
import type { Tool } from '../domain/tools/tool.js';
import type { Configuration } from '../ports/configuration.js';
import type { ModelPort } from '../ports/model.js';
import { token } from './container.js';

export const SessionId = token<string>('SessionId');
export const Config = token<Configuration>('Config');
export const SessionLimits = token<Limits>('SessionLimits');
/** The models of the configuration that the session opened with. */
export const Models = token<ModelPort>('Models');
export const LeadTools = token<(caller: Caller) => readonly Tool[]>('LeadTools');
