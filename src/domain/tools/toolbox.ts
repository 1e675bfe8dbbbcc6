import type { Workspace } from '../workspace/workspace.js';
import type { Tool } from './tool.js';

export interface ModelNote {
  readonly topic: string;
  readonly text: string;
  /** Only an agent that has this tool is told. */
  readonly tool?: string;
}

/** Something that gives a session tools or notes on them, such as its MCP servers or its skills. */
export interface ToolSource {
  tools?(workspace: Workspace): readonly Tool[];

  /** Awaited at the start of each turn. It must be quick, or bounded and cancellable. */
  prepare?(signal: AbortSignal, workspace: Workspace): Promise<void>;

  /** What the model should know. It is told again when the text of a topic changes. */
  notes?(workspace: Workspace, contextWindow: number): readonly ModelNote[];
}

/** The tools that every agent of a session has. */
export class Toolbox {
  private firstWindow: number | undefined;
  private readonly firstBans = new Map<string, boolean>();

  constructor(
    private readonly sources: readonly ToolSource[],
    private readonly hasBan: (name: string) => boolean,
  ) {}

  async prepare(signal: AbortSignal, workspace: Workspace): Promise<void> {
    for (const source of this.sources) await source.prepare?.(signal, workspace);
  }

  /** Of several tools with one name, the last stands. */
  known(workspace: Workspace, ownTools: readonly Tool[]): Tool[] {
    const tools = [
      ...ownTools,
      ...this.sources.flatMap((source) => source.tools?.(workspace) ?? []),
    ];
    const byName = new Map(tools.map((tool) => [tool.name, tool]));

    return [...byName.values()].filter((tool) => tool.worksIn(workspace));
  }

  /** Those that can be used. A call of another is still told what stands in its way. */
  offered(workspace: Workspace, ownTools: readonly Tool[]): Tool[] {
    const { absentTools = [], unanswerableTools = [] } = workspace;
    const isRuledOut = (name: string): boolean => absentTools.includes(name) || this.isBanned(name);

    return this.known(workspace, ownTools).filter(
      ({ name, serves }) =>
        !this.isBanned(name) &&
        !unanswerableTools.includes(name) &&
        !(serves && isRuledOut(serves)),
    );
  }

  /** Only the first answer counts: a rule that a later client brings must not void the prompt cache. */
  private isBanned(name: string): boolean {
    const isBanned = this.firstBans.get(name) ?? this.hasBan(name);

    this.firstBans.set(name, isBanned);

    return isBanned;
  }

  /** Only the first window counts, since a list that was cut anew would be told a second time. */
  notes(workspace: Workspace, contextWindow: number): ModelNote[] {
    const window = (this.firstWindow ??= contextWindow);

    return this.sources.flatMap((source) => source.notes?.(workspace, window) ?? []);
  }
}
