import { describe, expect, test } from '@jest/globals';
import { serveEditors, offerOf } from '../../../src/adapters/host/client/served-editors.js';
import { RpcChannel } from '../../../src/adapters/host/rpc-channel.js';
import { RemoteEditor } from '../../../src/adapters/host/server/remote-editor.js';
import { MemoryFileSystem } from '../../../src/adapters/memory/memory-file-system.js';
import { MemoryTerminal } from '../../../src/adapters/memory/memory-terminal.js';
import type { FileSystemPort } from '../../../src/ports/file-system.js';
import type { EditorServices } from '../../../src/ports/runtime.js';
import { fileSystemContract } from '../../../src/testing/file-system.js';
import { CONTRACT_COMMANDS, terminalContract } from '../../../src/testing/terminal.js';
import { calls, count, PROJECT } from '../../support/core.js';
import { createMemoryHost } from './memory-host.js';
import { Wire } from './network.js';

const { signal } = new AbortController();
const owner = { clientId: 'editor', sessionId: 'session' };
const filesIn = (port: FileSystemPort) => ({ files: { port, reads: true, writes: true } });

/** The services as the host has them. */
function served(services: EditorServices) {
  const fakes = createMemoryHost();
  const wire = new Wire(fakes.network);
  const host = new RpcChannel(wire.end('host'), fakes);
  const client = new RpcChannel(wire.end('client'), fakes);
  const editor = new RemoteEditor(host, fakes.ids, async () => {});

  serveEditors(client, () => services);
  host.start();
  client.start();

  return { ...editor.services(owner, offerOf(services)), wire, editor };
}

describe("an editor's files, seen from the host", () => {
  test.each([...fileSystemContract])('$name', ({ run }) =>
    run({ files: served(filesIn(new MemoryFileSystem())).files!.port, folder: PROJECT }),
  );

  test('take pages and encodings along', async () => {
    const written: unknown[] = [];
    const page = { text: 'b\n', lines: 1, end: 'range', total: 3 } as const;

    const { port } = served(
      filesIn({
        read: async () => undefined,
        readPage: async (_path, { line }) => (line === 2 ? page : undefined),
        write: async (_path, _text, _signal, encoding) => void written.push(encoding),
      }),
    ).files!;

    await port.write('/a', 'a', signal, 'utf-16le');

    expect(written).toEqual(['utf-16le']);
    expect(await port.readPage!('/a', { line: 2, lines: 1, bytes: 9 }, signal)).toEqual(page);
  });

  test.each(['cut', 'detached'])('fail once the editor is %s', async (how) => {
    const { files, wire, editor } = served(filesIn(new MemoryFileSystem()));

    if (how === 'cut') wire.cut();
    else editor.withdraw(owner);

    await expect(files!.port.read('/a', signal)).rejects.toMatchObject({ code: 'editor_gone' });
  });
});

describe("an editor's terminal, seen from the host", () => {
  test.each([...terminalContract])('$name', ({ run }) => {
    const terminal = new MemoryTerminal()
      .on(CONTRACT_COMMANDS.succeeds, { output: 'A B\n$X\n' })
      .on(CONTRACT_COMMANDS.fails, { output: 'out\nerror\nagain\n', code: 7 })
      .on(CONTRACT_COMMANDS.printsFolder, { output: `${PROJECT}\n` })
      .on(CONTRACT_COMMANDS.neverEnds, (command) => command.print('ready\n'));

    return run({ terminal: served({ terminal }).terminal!, cwd: PROJECT });
  });

  test('is named only to its own editor', async () => {
    const { model, openClient, clock } = createMemoryHost();
    const terminal = new MemoryTerminal({ embedded: true }).on('make', { output: 'built' });
    const editor = await openClient(undefined, { terminal });
    const other = await openClient(editor.sessionId, { terminal: new MemoryTerminal() });

    model.script = [calls('run_command', { command: 'make' }), 'Done.'];
    await editor.setMode('yolo');
    void editor.prompt();
    await clock.advance(1000);

    expect(JSON.stringify(editor.screen.updates)).toContain('"terminalId":"terminal_1"');
    expect(JSON.stringify(other.screen.updates)).not.toContain('terminalId');
    expect(JSON.stringify(other.screen.updates)).toContain('built');
    expect(terminal.releases).toBe(1);
  });

  test('is released with a lost link, and nothing runs elsewhere instead', async () => {
    const { model, openClient, network, clock, terminal: local } = createMemoryHost();
    const terminal = new MemoryTerminal().on('serve', () => {});
    const editor = await openClient(undefined, { terminal });

    model.script = [
      calls('run_command', { command: 'serve' }),
      calls('run_command', { command: 'ls' }),
      'Done.',
    ];
    await editor.setMode('yolo');
    const outcome = editor.prompt();
    await clock.advance(1000);
    network.cutAll();
    await clock.advance(5000);

    expect(await outcome).toBe('end_turn');
    expect(count(model.requests[2], 'has left')).toBe(2);
    expect(terminal.commands.map(({ releases }) => releases)).toEqual([1]);
    expect(local.commands).toEqual([]);
  });
});

test("the turn that a background command's report starts has its starter's terminal", async () => {
  const { model, openClient, settle } = createMemoryHost();
  const [opener, starter] = [new MemoryTerminal(), new MemoryTerminal()];
  const { sessionId } = await openClient(undefined, { terminal: opener });
  const editor = await openClient(sessionId, { terminal: starter });

  starter.on('build', () => {});
  model.script = [
    calls('run_command', { command: 'build', background: true }),
    'Started.',
    calls('run_command', { command: 'check' }),
    'Checked.',
  ];
  await editor.setMode('yolo');
  await editor.prompt();
  starter.commands[0].exit();
  await settle();

  expect(starter.commands.map(({ command }) => command)).toEqual(['build', 'check']);
  expect(opener.commands).toEqual([]);
});
