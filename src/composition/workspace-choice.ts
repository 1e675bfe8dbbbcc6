import type { Opening } from '../domain/runtime/opening.js';
import { SKILLS } from '../domain/tools/skills/prompt-library.js';
import type { LinkSourceFor } from '../domain/view/prompt.js';
import { chooseFiles, withOwnFiles } from '../domain/workspace/editor-files.js';
import { resolvePath } from '../domain/workspace/paths.js';
import type { McpSetup } from '../domain/workspace/workspace.js';
import type { FileSystemPort } from '../ports/file-system.js';
import type { McpPort } from '../ports/mcp.js';
import type { TerminalPort } from '../ports/terminal.js';
import type { Adapters } from './adapters.js';
import type { Disposer } from './container.js';

// The editor's capabilities choose each adapter once. If the editor then fails, so does the tool.

export function chosenFiles(adapters: Adapters, opening: Opening): FileSystemPort {
  const { limits, home, userHome } = opening.configuration;
  const local = adapters.filesFor(limits);

  const project = chooseFiles({
    editor: adapters.beatsEditor?.files ? undefined : opening.editor.files,
    local,
    disk: opening.isLocal ? adapters.disk : undefined,
    clock: adapters.clock,
    limits,
  });

  return withOwnFiles(project, {
    local,
    folders: userHome ? [home, resolvePath(userHome, SKILLS)] : [home],
    roots: [opening.cwd, ...opening.additionalRoots],
  });
}

export function chosenTerminal(
  adapters: Adapters,
  opening: Opening,
  disposer: Disposer,
): TerminalPort {
  const { terminal } = opening.editor;
  if (!terminal || adapters.beatsEditor?.terminal) return adapters.terminalFor(opening, disposer);

  // The editor started Berth, so its terminals inherit the keys that Berth did.
  const { environment, configuration } = opening;
  const keyVariables = Object.keys(environment).filter(
    (name) => !(name in configuration.childEnvironment),
  );

  return { start: (request, signal) => terminal.start({ ...request, keyVariables }, signal) };
}

export function chosenServers(opening: Opening, port: McpPort): McpSetup | undefined {
  const { configuration, request, environment } = opening;
  const servers = [...configuration.mcpServers, ...request.mcpServers];
  if (servers.length === 0) return undefined;

  return { servers, port, identity: JSON.stringify([servers, environment]) };
}

/** Where an attachment reads the files that a prompt links to. */
export function linkSourceOf(adapters: Adapters): LinkSourceFor {
  const { clock } = adapters;

  return async ({ cwd, limits }, services) => {
    const disk = (await adapters.disk.kindOf(cwd)) === 'folder' ? adapters.disk : undefined;
    const local = adapters.filesFor(limits);
    const editor = adapters.beatsEditor?.files ? undefined : services.files;

    return {
      cwd,
      disk,
      files: chooseFiles({ editor, local, disk, clock, limits }),
    };
  };
}
