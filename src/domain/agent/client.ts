import type { ModelPort } from '../../ports/model.js';
import type { Workspace } from '../workspace/workspace.js';

/** What one client brings to a session. Work that it starts uses this, also after it has left. */
export interface Client {
  readonly clientId: string;
  readonly workspace: Workspace;
  readonly model: ModelPort;
}
