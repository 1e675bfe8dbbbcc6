// The limits that adapters enforce. Those of the domain are in unit/limits.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from '@jest/globals';
import '../../src/adapters/acp/acp-terminal-command.js';
import { AcpTerminal } from '../../src/adapters/acp/acp-terminal.js';
import { FileWriter } from '../../src/adapters/local/files/file-writer.js';
import { LocalFileSystem } from '../../src/adapters/local/files/local-file-system.js';
import { htmlToMarkdown } from '../../src/adapters/local/web/html-to-markdown.js';
import { HttpWeb } from '../../src/adapters/local/web/http-web.js';
import { LoginShell } from '../../src/adapters/local/terminal/login-environment.js';
import { LocalTerminal } from '../../src/adapters/local/terminal/local-terminal.js';
import { FakeClock } from '../../src/adapters/memory/fake-clock.js';
import { DEFAULT_LIMITS, type Limits } from '../../src/domain/base/limits.js';
import type { McpServer } from '../../src/ports/configuration.js';
import type { WebPage } from '../../src/ports/web.js';
import { startCommand } from '../support/command-tools.js';
import { endOf, forever, letters, lookAt, testAmount, testTime } from '../support/limit-tests.js';
import { stillRunning } from '../support/processes.js';
import { realMcp, stdioServer } from '../support/mcp.js';
import { chatDelta, sse } from '../support/model-server.js';
import { scratchFolders } from '../support/scratch-folder.js';
import { TerminalEditor } from '../support/terminal-editor.js';
import { startWebServer } from '../support/web-server.js';
import { Wire } from './acp/wire.js';
import { servedModel, closeLater, until } from './models/served-model.js';

const { signal } = new AbortController();

/**
 * For work on real sockets and processes, which ends a moment after the timer that ends it. It
 * counts as waiting for as long as the timers that it had at the start are all still pending.
 */
function lookPastTimers(clock: FakeClock, work: Promise<unknown>) {
  const [timers, end] = [clock.pendingTimers, endOf(work)];

  return { clock, look: () => (clock.pendingTimers === timers ? 'waiting' : end) };
}

function openMcp(server: McpServer, limits: Limits) {
  const connection = realMcp(limits).connection(server, {
    ...{ onLog: () => {}, onLost: () => {}, onToolsChanged: () => {} },
    onElicitation: forever,
  });

  closeLater(() => connection.close());

  return endOf(connection.open());
}

describe('the disk', () => {
  const newFolder = scratchFolders();

  testAmount('countedFileBytes', 2_000_000, [1_999_999, undefined], async (bytes, limits) => {
    const path = join(newFolder(), 'long.txt');
    const files = new LocalFileSystem(limits, new FileWriter(newFolder(), new FakeClock()));
    writeFileSync(path, 'x\n'.padEnd(bytes, '\n'));

    return (await files.readPage(path, { line: 1, lines: 1, bytes: 9 }, signal))?.total;
  });
});

describe('an editor', () => {
  testAmount('messageBytes', 1000, [/sessions/, /1000 bytes/], async (bytes) => {
    const wire = await Wire.initialized();
    const from = wire.received.length;
    const request = '{"jsonrpc":"2.0","id":"€","method":"session/list","params":{}';

    wire.input.write(`${request.padEnd(bytes - 3)}}\n`);

    return JSON.stringify(await wire.until(() => wire.received.slice(from).find((m) => 'id' in m)));
  });
});

describe('models', () => {
  testTime('modelFirstByteSeconds', 7, ['waiting', /7 s.*FirstByte/], async (limits) => {
    const { ask, clock, server } = await servedModel('openai-chat', undefined, { limits });

    server.script = forever;
    const reply = ask();
    await until(() => server.requests.length);

    return lookPastTimers(clock, reply);
  });

  testTime('modelIdleSeconds', 7, ['waiting', /7 s.*modelIdle/], async (limits) => {
    async function* fallingSilent() {
      yield sse(chatDelta({ content: 'ok' }));
      await forever();
    }

    const { ask, clock, seen } = await servedModel(
      'openai-chat',
      { raw: fallingSilent() },
      { limits },
    );
    const reply = ask();

    await until(() => seen.length && clock.pendingTimers);

    return lookPastTimers(clock, reply);
  });

  testTime('modelListSeconds', 7, ['waiting', 'done'], async (limits) => {
    const { inspect, clock, server } = await servedModel('openai-chat', undefined, { limits });

    server.http.removeAllListeners('request');
    const inspecting = inspect();
    await until(() => server.connections);

    return lookPastTimers(clock, inspecting);
  });
});

describe("an editor's terminals", () => {
  function start(limits: Limits, handlers: TerminalEditor['handlers']) {
    const clock = new FakeClock();
    const editor = new TerminalEditor({
      create: () => ({ terminalId: 't1' }),
      ...{ output: forever, wait_for_exit: forever, kill: forever, release: forever },
      ...handlers,
    });
    const terminal = new AcpTerminal(editor.client, 's1', { clock, limits });

    return { clock, editor, starting: startCommand(terminal, 'make', '/project') };
  }

  testTime('terminalCreateSeconds', 7, ['waiting', /within 7 s/], async (limits) => {
    const { clock, editor, starting } = start(limits, { create: forever });

    await until(() => editor.created.length);

    return { clock, look: lookAt(starting) };
  });

  testTime('terminalReadSeconds', 7, ['waiting', /not be read.*7 s/], async (limits) => {
    const { clock, starting } = start(limits, { wait_for_exit: () => ({ exitCode: 0 }) });

    return { clock, look: lookAt((await starting).running.exited) };
  });

  testTime('terminalStopSeconds', 7, ['kill', 'output'], async (limits) => {
    const { clock, editor, starting } = start(limits, {});

    void (await starting).running.release();

    return { clock, look: () => editor.calls.at(-1) };
  });
});

describe('processes', () => {
  test('killGraceSeconds passes between SIGTERM and SIGKILL', async () => {
    const clock = new FakeClock();
    const limits = { ...DEFAULT_LIMITS, killGraceSeconds: 0.06 };
    const variables = { forCommands: async () => ({ PATH: '/usr/bin:/bin' }) };
    const terminal = new LocalTerminal({ variables, clock, limits });
    const command = await startCommand(terminal, `trap '' TERM; echo $$; exec sleep 600`, '/');

    await until(() => command.output.endsWith('\n'));
    const killing = lookAt(command.running.kill());

    await clock.advance(59);
    expect(stillRunning([command.output.trim()])).toHaveLength(1);
    await clock.advance(1);
    expect(await command.running.exited).toEqual({ code: null, signal: 'SIGKILL' });

    const disposing = lookAt(terminal.dispose());
    while ([killing(), disposing()].includes('waiting')) await clock.advance(100);
  });

  const newFolder = scratchFolders();

  testTime('loginShellSeconds', 7, ['waiting', 'done'], async (limits) => {
    const clock = new FakeClock();
    const HOME = newFolder();
    const SHELL = join(HOME, 'shell');

    writeFileSync(SHELL, '#!/bin/sh\nsleep 600\n', { mode: 0o755 });
    const environment = { SHELL, PATH: '/usr/bin:/bin', HOME };
    const reading = new LoginShell({ childEnvironment: environment, limits }, clock).exports();
    await until(() => clock.pendingTimers);

    return lookPastTimers(clock, reading);
  });

  testAmount('mcpMessageBytes', 900, ['done', /more than 900 bytes/], (bytes, limits) => {
    const server = `process.stdin.once('data', (line) => {
      const serverInfo = { name: '€€€', version: '1' };
      const result = { protocolVersion: '2025-06-18', capabilities: {}, serverInfo };
      const answer = JSON.stringify({ jsonrpc: '2.0', id: JSON.parse(line).id, result });
      console.log(' '.repeat(${bytes} - Buffer.byteLength(answer)) + answer);
    })`;

    return openMcp(stdioServer(process.execPath, '-e', server), limits);
  });
});

describe.each([
  ['application/json', '', ''],
  ['text/event-stream', 'data: ', '\r\n\r\n'],
])('an MCP server that answers in %s', (type, before, after) => {
  testAmount('mcpMessageBytes', 900, ['done', /more than 900 bytes/], async (bytes, limits) => {
    const web = await startWebServer();
    const serverInfo = { name: 's', version: '1' };
    const result = { protocolVersion: '2025-06-18', capabilities: {}, serverInfo };
    const answer = before + JSON.stringify({ jsonrpc: '2.0', id: 0, result });
    const url = web.serve(answer.padEnd(bytes) + after, { 'content-type': type });

    closeLater(() => web.close());

    return openMcp({ name: 's', transport: 'http', url, headers: {} }, limits);
  });
});

describe('the web', () => {
  async function web(limits: Limits) {
    const [server, clock] = [await startWebServer(), new FakeClock()];
    const http = new HttpWeb({ environment: {}, limits, clock });

    closeLater(() => server.close());

    return { server, clock, get: (url: string) => http.get(url, signal) as Promise<WebPage> };
  }

  testTime('fetchSeconds', 7, ['waiting', /within 7 s/], async (limits) => {
    const { server, clock, get } = await web(limits);
    let isAsked = false;
    const fetching = get(server.route(() => (isAsked = true)));

    await until(() => isAsked);

    return lookPastTimers(clock, fetching);
  });

  testAmount(
    'fetchBytes',
    90,
    [
      [90, false],
      [90, true],
    ],
    async (bytes, limits) => {
      const { server, get } = await web(limits);
      const { text, truncated } = await get(server.serve(letters(bytes)));

      return [text.length, truncated];
    },
  );

  const convert = (html: string, limits: Limits) =>
    htmlToMarkdown(html, new URL('https://a.test'), { ...limits, fetchHtmlSeconds: 1e12 });

  testAmount(
    'fetchHtmlTags',
    3,
    [false, true],
    (tags, limits) => convert('<p>a'.repeat(tags), limits).truncated,
  );

  testAmount(
    'fetchHtmlCharacters',
    90,
    [false, true],
    (length, limits) => convert(`<style>p {}</style>${letters(length)}`, limits).truncated,
  );

  test('fetchHtmlSeconds may be longer than a timer can count', () => {
    expect(convert('<h1>Title</h1>', DEFAULT_LIMITS).text).toBe('# Title');
  });
});
