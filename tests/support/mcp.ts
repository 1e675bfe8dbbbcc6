import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { fileURLToPath } from 'node:url';
import { afterEach } from '@jest/globals';
import { SystemClock } from '../../src/adapters/local/system-clock.js';
import { LocalPrograms } from '../../src/adapters/local/terminal/local-terminal.js';
import { SdkMcp } from '../../src/adapters/mcp/sdk-mcp.js';
import { remoteMcp } from '../../src/composition/remote-mcp.js';
import { DEFAULT_LIMITS, type Limits } from '../../src/domain/base/limits.js';
import { Redactor } from '../../src/domain/base/text/redactor.js';
import type { ClockPort } from '../../src/ports/clock.js';
import type { Environment, McpServer } from '../../src/ports/configuration.js';

export const SAMPLE_SERVER = fileURLToPath(new URL('mcp-server.js', import.meta.url));

export const stdioServer = (command: string, ...args: string[]): McpServer => ({
  name: 'sample',
  transport: 'stdio',
  command,
  args,
  env: {},
});

/** Returns a starter of the sample server on loopback. Each is ended after its test. */
export function remoteServers() {
  const children: ChildProcess[] = [];

  afterEach(() => {
    for (const child of children.splice(0)) child.kill('SIGKILL');
  });

  return async (transport: 'http' | 'sse') => {
    const child = spawn(process.execPath, [SAMPLE_SERVER, transport], { env: {} });

    children.push(child);

    const [port] = await once(child.stdout, 'data');

    return {
      name: 'sample',
      transport,
      url: `http://127.0.0.1:${Number(String(port))}/mcp`,
      headers: {},
    };
  };
}

/** The real adapter, without a login shell. */
export function realMcp(
  overrides: Partial<Limits> = {},
  environment: Environment = {},
  {
    home = '/no/such/home',
    redactor = new Redactor(),
    clock = new SystemClock() as ClockPort,
  } = {},
) {
  const options = { clock, limits: { ...DEFAULT_LIMITS, ...overrides } };
  const variables = { forPrograms: async () => ({ PATH: '/usr/bin:/bin' }) };

  return new SdkMcp({
    ...options,
    version: '1.0.0',
    programs: new LocalPrograms('/', { ...options, variables }),
    ...remoteMcp(home, environment, redactor),
  });
}
