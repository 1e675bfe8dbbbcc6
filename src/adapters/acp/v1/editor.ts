import type {
  AgentContext,
  ClientCapabilities,
  Implementation,
} from '@agentclientprotocol/sdk/unstable';
import type { SettingOption } from '../../../domain/base/events/values.js';
import type { SessionView } from '../../../domain/view/attachment.js';
import type { Environment } from '../../../ports/configuration.js';
import type { EditorServices, RuntimeClient } from '../../../ports/runtime.js';
import type { TerminalPort } from '../../../ports/terminal.js';
import type { EditorCapabilities } from '../../../ports/update-sink.js';
import { AcpFileSystem } from '../acp-file-system.js';
import { AcpTerminal } from '../acp-terminal.js';
import { AcpDialog } from '../dialog.js';
import { type EditorHabits, habitsOf } from '../editor-habits.js';
import type { AcpServices, Wire } from '../link.js';
import { PlainChatSink } from './plain-chat.js';
import { toSubject } from './tool-call.js';
import { AcpUpdateSink } from './update-sink.js';

function toEditorCapabilities(editor: ClientCapabilities): EditorCapabilities {
  return {
    terminal: editor.terminal === true,
    displayTerminal: editor._meta?.terminal_output === true,
    notices: Boolean(editor.session?.notices),
    compaction: Boolean(editor.session?.compaction),
    subagents: Boolean(editor.subagents),
    cursors: Boolean(editor.session?.cursors),
  };
}

/** The editor at the other end, offered to each session as the ports that it has declared. */
export class AcpEditor implements RuntimeClient {
  capabilities: ClientCapabilities = {};
  info?: Implementation | null;

  constructor(
    readonly id: string,
    private readonly client: AgentContext,
    private readonly wire: Wire,
    private readonly options: AcpServices,
  ) {}

  get habits(): EditorHabits {
    return habitsOf(this.info);
  }

  get environment(): Environment {
    return this.options.environment();
  }

  services(sessionId: string): EditorServices {
    const { client } = this;
    const { fs, terminal } = this.capabilities;
    const reads = fs?.readTextFile === true;
    const writes = fs?.writeTextFile === true;
    const hasFiles = (reads || writes) && !this.habits.losesUnsavedText;
    const isElsewhere = this.options.network?.isElsewhere;

    // What it left out would be done on this machine, and a turn must not work on two.
    if (isElsewhere && !(hasFiles && reads && writes && terminal)) return {};

    return {
      ...(isElsewhere && { isElsewhere }),
      ...(hasFiles && { files: { port: new AcpFileSystem(client, sessionId), reads, writes } }),
      ...(terminal === true && { terminal: this.terminalOf(sessionId) }),
    };
  }

  view(sessionId: string, settings: readonly SettingOption[]): SessionView {
    const hasPlanIds = Boolean(this.capabilities.plan);
    const sink = new AcpUpdateSink(this.wire.transport, { sessionId, settings, hasPlanIds });
    const { hasPlainChat, listensOnlyInPrompts } = this.habits;

    return {
      sink: hasPlainChat ? new PlainChatSink(sink) : sink,
      dialog: new AcpDialog(
        this.client,
        {
          clientCapabilities: this.capabilities,
          clientInfo: this.info,
        },
        toSubject,
      ),
      capabilities: {
        ...toEditorCapabilities(this.capabilities),
        places: this.options.network?.isBridge,
      },
      listensOnlyInPrompts,
    };
  }

  /** A session asks for its terminal before its limits are known, so each command looks them up. */
  private terminalOf(sessionId: string): TerminalPort {
    const { clock } = this.options;

    return {
      start: (request, signal) => {
        const { limits } = this.wire.current;
        const terminal = new AcpTerminal(this.client, sessionId, { clock, limits });

        return terminal.start(request, signal);
      },
    };
  }
}
