import assert from 'node:assert/strict';
import { Deferred } from '../domain/base/async.js';
import type { McpServer } from '../ports/configuration.js';
import type { McpConnection, McpListener, McpPort, McpResult } from '../ports/mcp.js';

export interface McpSubject {
  readonly mcp: McpPort;
  /**
   * Its instructions are "Be brief.". Of its tools, `echo` returns its `text`; `hang` reports
   * progress and never answers; `cancellations` counts the cancelled `hang` calls; `grow` adds the
   * tool `grown`; `ask` elicits with its arguments and returns the reply as JSON; `crash` ends it.
   * For an adapter with prompts or resources, `grow` also adds the first of each: the prompt `greet`,
   * which returns its required argument `who`, and the resource `note://1` with the text "Noted.".
   */
  readonly server: McpServer;
  /** One that cannot be started or reached. */
  readonly missing: McpServer;
}

const never = (): AbortSignal => new AbortController().signal;
const ignore = (): void => undefined;
const says = (text: string): readonly unknown[] => [{ type: 'text', text }];

const DEAF: McpListener = {
  onLog: ignore,
  onLost: ignore,
  onToolsChanged: ignore,
  onElicitation: () => Promise.resolve({ action: 'cancel' }),
};

function call(connection: McpConnection, tool: string, args = {}): Promise<McpResult> {
  return connection.call({ tool, arguments: args, onProgress: ignore }, never());
}

/** Resolves once the call has reached the server. */
async function hang(
  connection: McpConnection,
  signal: AbortSignal,
): Promise<{ rejected: Promise<void> }> {
  const reached = new Deferred();
  const onProgress = (): void => reached.resolve();
  const rejected = assert.rejects(
    connection.call({ tool: 'hang', arguments: {}, onProgress }, signal),
  );

  await reached.promise;

  return { rejected };
}

async function connected(
  { mcp, server }: McpSubject,
  listener: Partial<McpListener>,
  use: (connection: McpConnection, instructions?: string) => Promise<void>,
): Promise<void> {
  const connection = mcp.connection(server, { ...DEAF, ...listener });

  try {
    await use(connection, await connection.open());
  } finally {
    await connection.close();
  }
}

export const mcpContract: readonly { name: string; run(subject: McpSubject): Promise<void> }[] = [
  {
    name: 'gives instructions and results, and goes on after an error',
    run: (subject) =>
      connected(subject, {}, async (connection, instructions) => {
        assert.equal(instructions, 'Be brief.');
        await assert.rejects(call(connection, 'absent'), /absent/);
        assert.deepEqual(
          (await call(connection, 'echo', { text: 'grün\n🌱' })).content,
          says('grün\n🌱'),
        );
      }),
  },
  {
    name: 'announces changed tools, and lists them',
    async run(subject) {
      const changed = new Deferred();

      await connected(subject, { onToolsChanged: () => changed.resolve() }, async (connection) => {
        const before = await connection.listTools();

        await call(connection, 'grow');
        await changed.promise;

        const names = (await connection.listTools()).map(({ name }) => name);

        assert.deepEqual(names, [...before.map(({ name }) => name), 'grown']);
      });
    },
  },
  {
    name: 'announces, lists and gives prompts, if it has them',
    async run(subject) {
      const changed = new Deferred();

      await connected(
        subject,
        { onPromptsChanged: () => changed.resolve() },
        async (connection) => {
          if (!connection.listPrompts) return;

          assert.deepEqual(await connection.listPrompts(), []);
          await call(connection, 'grow');
          await changed.promise;

          const [prompt] = await connection.listPrompts();
          const messages = await connection.getPrompt?.('greet', { who: 'Zoë' }, never());

          assert.equal(prompt?.name, 'greet');
          assert.deepEqual(
            prompt.arguments.map(({ name, required }) => [name, required]),
            [['who', true]],
          );
          assert.deepEqual(messages, [{ role: 'user', content: { type: 'text', text: 'Zoë' } }]);
          await assert.rejects(async () => connection.getPrompt?.('absent', {}, never()));
        },
      );
    },
  },
  {
    name: 'announces, lists and reads resources, if it has them',
    async run(subject) {
      const changed = new Deferred();
      const uri = 'note://1';

      await connected(
        subject,
        { onResourcesChanged: () => changed.resolve() },
        async (connection) => {
          if (!connection.listResources) return;

          assert.deepEqual((await connection.listResources()).resources, []);
          await call(connection, 'grow');
          await changed.promise;

          const { resources } = await connection.listResources();

          assert.deepEqual(
            resources.map((resource) => resource.uri),
            [uri],
          );
          assert.deepEqual(await connection.readResource?.(uri, never()), [
            { uri, text: 'Noted.' },
          ]);
        },
      );
    },
  },
  {
    name: 'reports progress, and tells the server of an abort',
    run: (subject) =>
      connected(subject, {}, async (connection) => {
        const controller = new AbortController();
        const { rejected } = await hang(connection, controller.signal);

        controller.abort();
        await rejected;

        // Over HTTP the notice travels on its own, so the next call may overtake it.
        let count = await call(connection, 'cancellations');

        for (let tries = 0; tries < 200 && JSON.stringify(count).includes('"0"'); tries += 1) {
          count = await call(connection, 'cancellations');
        }

        assert.deepEqual(count.content, says('1'));
      }),
  },
  {
    name: 'passes on any elicitation, and its reply',
    async run(subject) {
      const params = {
        mode: 'url',
        message: 'Sign in',
        url: 'https://a.test/',
        elicitationId: '1',
      };
      const asked: unknown[] = [];

      const onElicitation: McpListener['onElicitation'] = (given) => {
        asked.push(given);

        return Promise.resolve({ action: 'decline' });
      };

      await connected(subject, { onElicitation }, async (connection) => {
        assert.deepEqual(
          (await call(connection, 'ask', params)).content,
          says('{"action":"decline"}'),
        );
        assert.equal(JSON.stringify(asked), JSON.stringify([params]));
      });
    },
  },
  {
    name: 'reports a server that dies, once, and fails its call',
    async run(subject) {
      const causes: string[] = [];

      await connected(subject, { onLost: (cause) => causes.push(cause) }, async (connection) => {
        await assert.rejects(call(connection, 'crash'));
        await assert.rejects(call(connection, 'echo', { text: 'late' }));
      });

      assert.equal(causes.length, 1);
    },
  },
  {
    name: 'closing fails a running call and is no loss',
    async run(subject) {
      const causes: string[] = [];

      await connected(subject, { onLost: (cause) => causes.push(cause) }, async (connection) => {
        const { rejected } = await hang(connection, never());

        await connection.close();
        await rejected;
      });

      assert.deepEqual(causes, []);
    },
  },
  {
    name: 'fails to open a missing server, or one that is closed meanwhile',
    async run({ mcp, server, missing }) {
      const [absent, closed] = [mcp.connection(missing, DEAF), mcp.connection(server, DEAF)];

      await Promise.all([assert.rejects(closed.open()), closed.close()]);
      await assert.rejects(absent.open());
      await absent.close();
    },
  },
];
