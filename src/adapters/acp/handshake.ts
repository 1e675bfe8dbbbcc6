import type * as acp from '@agentclientprotocol/sdk/unstable';
import type { EditorCapabilities } from '../../domain/view/projection/capabilities.js';
import { authMethods, type LoginCommand } from './sign-in.js';

/** The only version that Berth speaks, and so the answer to any that is asked for. */
const PROTOCOL_VERSION = 1;

export function initializeResponse(
  editor: acp.ClientCapabilities,
  { version, loginCommand }: { readonly version: string; readonly loginCommand?: LoginCommand },
): acp.InitializeResponse {
  return {
    protocolVersion: PROTOCOL_VERSION,
    agentInfo: { name: 'berth', title: 'Berth', version },
    agentCapabilities: {
      loadSession: true,
      promptCapabilities: { image: true, audio: false, embeddedContext: true },
      mcpCapabilities: { http: true, sse: true },
      sessionCapabilities: {
        list: {},
        fork: {},
        resume: {},
        close: {},
        delete: {},
        title: {},
        additionalDirectories: {},
        systemPrompt: { mode: { override: {} } },
      },
      auth: { logout: {}, status: {} },
    },
    authMethods: authMethods(editor, loginCommand),
    _meta: { steering: { supported: true }, 'berth/permissions': true },
  };
}

export function toEditorCapabilities(editor: acp.ClientCapabilities): EditorCapabilities {
  return {
    terminal: editor.terminal === true,
    displayTerminal: editor._meta?.terminal_output === true,
    notices: Boolean(editor.session?.notices),
    compaction: Boolean(editor.session?.compaction),
    planUpdates: Boolean(editor.plan),
    subagents: Boolean(editor.subagents),
  };
}
