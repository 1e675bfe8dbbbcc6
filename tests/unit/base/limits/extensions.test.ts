import { describe } from '@jest/globals';
import type { Limits } from '../../../../src/domain/base/limits.js';
import { toolSchemaOf } from '../../../../src/domain/tools/mcp/tool-schema.js';
import type { McpCall } from '../../../../src/ports/mcp.js';
import { calls, createCore } from '../../../support/core.js';
import { forever, letters, testAmount, testTime, times } from '../../../support/limit-tests.js';
import type { MemoryMcpTool } from '../../../support/memory-mcp.js';
import { tool, withServers } from '../../tools/mcp/fixture.js';

describe('MCP servers', () => {
  const mute = { tools: [], start: forever };

  testTime('mcpWaitSeconds', 7, [0, 1], async (limits) => {
    const { core, chat } = await withServers({ mute }, { limits });

    await chat.send('Hi.');

    return { clock: core.clock, look: () => core.model.requests.length };
  });

  testTime('mcpStartSeconds', 7, [1, 0], async (limits) => {
    const { core } = await withServers({ mute }, { limits });

    return { clock: core.clock, look: () => core.mcp.connected.size };
  });

  /** The first model request, as JSON, of a session with one server. */
  async function offering(limits: Limits, tools: MemoryMcpTool[], instructions?: string) {
    const { core, chat } = await withServers({ s: { tools, instructions } }, { limits });

    await chat.prompt('Hi.');

    return JSON.stringify(core.model.requests[0]);
  }

  testAmount(
    'mcpTools',
    3,
    [
      [3, 0],
      [3, 1],
    ],
    async (count, limits) => {
      const tools = times(count, (id) => tool(`t${id}`));
      const { chat, offered, notices } = await withServers({ s: { tools } }, { limits });

      await chat.prompt('Hi.');

      return [offered().length, notices().length];
    },
  );

  testAmount('mcpDescriptionCharacters', 90, [2, 0], async (length, limits) => {
    const description = `${letters(length - 1)}§`;
    const request = await offering(limits, [{ ...tool('t'), description }], description);

    return request.split('x§').length - 1;
  });

  testAmount('mcpSchemaCharacters', 200, [true, false], async (size, limits) => {
    const schema = (description: string) => ({
      type: 'object',
      properties: { colour: { type: 'string', description } },
    });
    const wrapping = JSON.stringify(toolSchemaOf(schema('x')).parameters).length - 1;
    const inputSchema = schema(letters(size - wrapping));

    return (await offering(limits, [{ ...tool('t'), inputSchema }])).includes('"colour"');
  });
});

describe('MCP calls', () => {
  async function calling(limits: Limits, run: MemoryMcpTool['run']) {
    const { core, chat, results } = await withServers(
      { s: { tools: [tool('t', run)] } },
      { limits },
    );

    core.model.script = [calls('mcp__s__t', {}), 'Done.'];
    await chat.send('Go.');

    return { clock: core.clock, look: () => results()[0] };
  }

  testTime('mcpCallSeconds', 7, [undefined, /within 7 s/], (limits) => calling(limits, forever));

  testTime('mcpLongestCallSeconds', 7, [undefined, /within 7 s/], async (limits) => {
    let call!: McpCall;
    const wait = await calling(
      { ...limits, mcpCallSeconds: 2 },
      (made) => ((call = made), forever()),
    );

    times(9, (progress) =>
      wait.clock.schedule(progress * 1000, () => call.onProgress({ progress })),
    );

    return wait;
  });

  testAmount(
    'mcpResultImages',
    3,
    [
      [3, false],
      [3, true],
    ],
    async (images, limits) => {
      const content = Array(images).fill({ type: 'image', mimeType: 'image/png', data: 'AAAA' });
      const result = (await calling(limits, () => ({ content }))).look();

      return [result.split('AAAA').length - 1, result.includes('1 of 4 images were left out')];
    },
  );
});

describe('commands and skills', () => {
  async function withFiles(limits: Limits, files: [name: string, text: string][]) {
    const core = createCore(limits);

    for (const [name, text] of files) core.tree.addFile(`/project/${name}`, text);
    const chat = await core.open();
    await chat.send('Hi.');

    return {
      own: chat.handle.opened.commands.filter(({ name }) => name.startsWith('own')),
      notice: chat.all('notice').at(0)?.notice.title,
      request: JSON.stringify(core.model.requests[0]),
    };
  }

  const skill = (name: string, length: number): [string, string] => [
    `.agents/skills/${name}/SKILL.md`,
    `---\ndescription: ${letters(length)}\n---\nSteps.`,
  ];

  testAmount('promptFileBytes', 90, [1, /larger than 90 bytes/], async (bytes, limits) => {
    const { own, notice } = await withFiles(limits, [['.berth/commands/own.md', letters(bytes)]]);

    return notice ?? own.length;
  });

  testAmount('promptFilesPerFolder', 3, ['3', /^3,Only the first 3/], async (count, limits) => {
    const skills = times(count, (id) => skill(`own${id}`, 1));
    const { own, notice } = await withFiles(limits, skills);

    return [own.length, notice].filter(Boolean).join();
  });

  testAmount('skillDescriptionCharacters', 7, ['xxxxxxx', 'xxxxxx…'], async (length, limits) => {
    const { own } = await withFiles(limits, [skill('own', length)]);

    return own[0].description;
  });

  testAmount('skillListCharacters', 90, [/b: x{45}(?!…)/, /b: x{44}…/], async (length, limits) => {
    const { request } = await withFiles(limits, [skill('a', 45), skill('b', length - 45)]);

    return request;
  });
});
