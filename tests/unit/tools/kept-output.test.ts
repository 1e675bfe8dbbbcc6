import { describe, expect, test } from '@jest/globals';
import { CountingIds } from '../../../src/adapters/memory/counting-ids.js';
import { FakeClock } from '../../../src/adapters/memory/fake-clock.js';
import { MemoryWeb } from '../../../src/adapters/memory/memory-web.js';
import { withinBounds } from '../../../src/domain/agent/call-result.js';
import { Failure } from '../../../src/domain/base/failure.js';
import { DEFAULT_LIMITS, type Limits } from '../../../src/domain/base/limits.js';
import { Redactor } from '../../../src/domain/base/text/redactor.js';
import { fetchUrlTool } from '../../../src/domain/tools/fetch-url.js';
import { toolResultOf } from '../../../src/domain/tools/mcp/tool-result.js';
import { KeptOutputs } from '../../../src/domain/tools/kept-output.js';
import { callTool, keptOutputs, PROVIDER_KEY } from '../../support/call-tool.js';
import { commandTools } from '../../support/command-tools.js';
import { calls, createCore, type Core, type Watcher } from '../../support/core.js';
import {
  forever,
  letters,
  lookAt,
  testAmount,
  testTime,
  times,
} from '../../support/limit-tests.js';
import { MemoryOutputStore } from '../../support/memory-output-store.js';

const LINES = times(9000, (index) => `line ${index + 1}\n`);
const LOG = LINES.join('');

const pathIn = (text: string) => /\/\S+\.txt/.exec(text)![0];

function shell(limits?: Partial<Limits>) {
  const tools = commandTools({ limits });

  async function print(output: string) {
    tools.terminal.on('print', { output });

    return (await tools.run({ command: 'print' })).content as string;
  }

  return { ...tools, print };
}

describe("a command's output", () => {
  test('is kept whole, and the lines named are just those that were cut', async () => {
    const { print, store } = shell();
    const result = await print(LOG);
    const [first, last] = /lines (\d+)-(\d+)/.exec(result)!.slice(1).map(Number);

    expect(result.length).toBeLessThan(12_400);
    expect(store.text(pathIn(result))).toBe(LOG);
    expect(result).toMatch(new RegExp(`line ${first - 1}\n\\[….*\nline ${last + 1}\n`));
  });

  test('makes no file if nothing is cut', async () => {
    const { print, store } = shell();

    await print(`${'\rworking'.repeat(9000)}\n`);

    expect(store.paths).toEqual([]);
  });

  test('is kept plain and masked, also where colours split a secret', async () => {
    const { print, store } = shell();
    const coloured = `\x1b[31m${PROVIDER_KEY.slice(0, 5)}\x1b[0m${PROVIDER_KEY.slice(5)}`;
    const result = await print(`${LOG}${PROVIDER_KEY} ${coloured}\r\n${LOG}`);

    expect(store.text(pathIn(result))).toBe(`${LOG}[redacted] [redacted]\n${LOG}`);
  });

  test('keeps its start and its end if it is too long, and says where the gap is', async () => {
    const { print, store } = shell({ keptOutputBytes: 40_000, commandOutputCharacters: 900 });
    const result = await print(LOG.replaceAll('line', 'lïñé'));
    const kept = store.text(pathIn(result));
    const [, missing, line] = /(\d+) characters are missing at line (\d+)/.exec(result)!;

    expect(Buffer.byteLength(kept)).toBeLessThanOrEqual(40_000);
    expect(kept).toMatch(/^lïñé 1\n[^]*lïñé 9000\n$/);
    expect(kept.split('\n')[Number(line) - 1]).toBe(`[… ${missing} characters not kept …]`);
  });

  test('loses only its keeping to a full disk, and leaves no half of a file', async () => {
    const { run, terminal, clock, store } = shell();
    terminal.on('print', (command) => command.print(LOG.repeat(5)));

    const result = run({ command: 'print' });
    await clock.settle();
    expect(store.paths).toHaveLength(1);

    store.beforeAppend = () => Promise.reject(new Failure('storage', 'The disk is full.'));
    terminal.commands[0].exit(3);

    expect((await result).content).toMatch(
      /line 9000\n\[.*not kept. The disk is full.*\n\nExit code 3/,
    );
    expect(store.paths).toEqual([]);
  });

  test('names no file where nothing can be kept', async () => {
    const { run, terminal } = shell();
    terminal.on('print', { output: LOG });

    const { content } = await run({ command: 'print' }, { outputs: keptOutputs() });

    expect(content).toMatch(/What was cut is not kept\. If you need it/);
  });

  test('that a terminal rewrites is kept once, as it last was', async () => {
    const { run, terminal, store } = shell();

    terminal.on('print', (command) => {
      command.print(LOG.repeat(5));
      command.print(LOG, true);
      command.exit();
    });

    expect((await run({ command: 'print' })).content).toMatch(/\.txt.*\n.*may be incomplete/);
    expect(store.paths.map((path) => store.text(path))).toEqual([LOG]);
  });

  testAmount('keptOutputBytes', 20_000, [/call\)\.\]/, /too long to keep/], (length, limits) =>
    shell(limits).print(letters(length)),
  );

  testAmount('sessionOutputBytes', 40_000, [[20_000, 20_000], [20_001]], async (total, limits) => {
    const { print, store } = shell(limits);

    await print(letters(20_000));
    await print(letters(total - 20_000));

    return store.paths.map((path) => store.text(path).length);
  });

  testTime('keptOutputSeconds', 7, ['waiting', /did not answer/], async (limits) => {
    const { print, store, clock } = shell(limits);
    store.beforeAppend = forever;

    const look = lookAt(print(LOG).then((result) => Promise.reject(new Error(result))));
    await clock.settle();

    return { clock, look };
  });
});

describe('other results', () => {
  async function bounded(result, limits: Limits) {
    const store = new MemoryOutputStore();
    const context = { outputs: keptOutputs(store), redactor: new Redactor(), limits };
    const { content } = await withinBounds(result, context);

    return { store, content, text: typeof content === 'string' ? content : content[0].text };
  }

  const page = async (text: string, limits = DEFAULT_LIMITS) => {
    const url = 'https://a.test/';
    const tool = fetchUrlTool(new MemoryWeb().page(url, text));

    return bounded(await callTool(tool, { url }, { workspace: {}, limits }), limits);
  };

  const mcp = (content: object[], limits = DEFAULT_LIMITS) =>
    bounded(toolResultOf({ content }, new Redactor(), limits), limits);

  test('a long page is kept, and shows mostly its start', async () => {
    const { text, store } = await page(LOG);

    expect(text).toMatch(/^https:.*\n\nline 1\n[^]*line 1000\n[^]*characters cut/);
    expect(store.text(pathIn(text))).toBe(`https://a.test/ (HTTP 200)\n\n${LOG.trimEnd()}`);
  });

  test('a long MCP result is kept, and loses no image', async () => {
    const image = { type: 'image', mimeType: 'image/png', data: 'AAAA' };
    const { text, content, store } = await mcp([{ type: 'text', text: LOG }, image]);

    expect([store.text(pathIn(text)), content[1]]).toEqual([LOG, image]);
  });

  testAmount(
    'fetchCharacters',
    90,
    [/\nx{90}$/, /\.txt/],
    async (length, limits) => (await page(letters(length), limits)).text,
  );

  testAmount(
    'mcpResultCharacters',
    90,
    [/^x{90}$/, /\.txt/],
    async (length, limits) => (await mcp([{ type: 'text', text: letters(length) }], limits)).text,
  );
});

describe('a kept file', () => {
  async function keep(core: Core) {
    const session = await core.open();

    core.terminal.on('suite', { output: LOG });
    await session.prompt('!suite');

    return { session, path: pathIn(session.all('context_note').at(-1)!.text) };
  }

  /** The call's text, or `asks`. */
  async function use(core: Core, session: Watcher, name: string, args: object) {
    const asked = session.all('interaction_asked').length;

    core.model.script = [calls(name, args), 'Done.'];
    await session.send('Look.');
    if (session.all('interaction_asked').length > asked) return 'asks';

    return session.all('tool_finished').at(-1)!.content[0].text;
  }

  const read = (core: Core, session: Watcher, path: string) =>
    use(core, session, 'read_file', { path, offset: 4500, limit: 1 });

  test.each(['default', 'plan'])(
    'is read and searched unasked in %s mode, after a reload',
    async (mode) => {
      const core = createCore();
      const { session, path } = await keep(core);

      core.crash();
      const loaded = await core.load(session, { resumeMode: mode });

      expect(await read(core, loaded, path)).toContain('line 4500');
      expect(await use(core, loaded, 'search', { path, pattern: 'e 4500' })).toContain('line 4500');
    },
  );

  test('is read by a fork, also once the first session has lost it', async () => {
    const core = createCore();
    const { session, path } = await keep(core);
    const fork = await core.open({ target: { kind: 'fork', sessionId: session.sessionId } });

    core.tree.remove(path);

    expect(await read(core, fork, path)).toContain('line 4500');
  });

  test('is closed to other sessions', async () => {
    const core = createCore();
    const { path } = await keep(core);

    expect(await read(core, await core.open(), path)).toBe('asks');
  });

  test.each(['../../../config.json', '../other.txt', 'link.txt'])(
    'does not open %s',
    async (name) => {
      const core = createCore();
      const { session, path } = await keep(core);
      const beside = (other: string) => path.replace(/[^/]+$/, other);

      core.tree.addFile('/home/user/.berth/notes.txt', LOG);
      core.tree.addLink(beside('link.txt'), '/home/user/.berth/notes.txt');

      expect(await read(core, session, beside(name))).toBe('asks');
    },
  );
});

describe('with copies for other machines', () => {
  function shared(upload: () => Promise<void>) {
    const removed: string[] = [];
    const store = new MemoryOutputStore();

    const outputs = new KeptOutputs({
      store,
      sessionId: 'session_1',
      ids: new CountingIds(),
      clock: new FakeClock(),
      limits: { ...DEFAULT_LIMITS, sessionOutputBytes: 1000 },
      copies: {
        upload,
        list: async () => [{ name: 'older.txt', bytes: 900 }],
        remove: async (_, name) => void removed.push(name),
        download: async () => {},
        inherit: async () => {},
      },
    });

    async function keep(text: string) {
      const file = outputs.newFile();

      file.add(text);

      return file.close(text.length, text);
    }

    return { outputs, store, removed, keep };
  }

  test("another machine's output counts against the session's room", async () => {
    const { outputs, removed, keep } = shared(async () => {});

    await outputs.adopt('session_1');
    await keep(letters(200));
    await outputs.dispose();

    expect(removed).toEqual(['older.txt']);
  });

  test('a file that cannot be copied still serves here', async () => {
    const { store, keep } = shared(() => Promise.reject(new Failure('storage', 'No room.')));

    expect(await keep('plum')).toMatchObject({ type: 'kept' });
    expect(store.paths.map((path) => store.text(path))).toEqual(['plum']);
  });
});
