import type { Configuration, Environment, McpServer } from '../../ports/configuration.js';
import type { Obstacle } from '../../ports/sandbox.js';
import { messageOf } from '../base/failure.js';
import { isAbsolute, isWindowsPath, resolvePath } from '../workspace/paths.js';
import { checkModel, type ModelCheck } from './check-model.js';
import { type Finding, hasFailed } from './finding.js';

const PROXY_VARIABLES = ['HTTPS_PROXY', 'HTTP_PROXY', 'ALL_PROXY'];

export interface Machine {
  readonly environment: Environment;
  readonly logFile: string;

  /** The configured MCP servers, with their variables filled in. */
  serversOf(configuration: Configuration): Promise<McpServer[]>;

  /** Which of these programs a local command or MCP server could not start. */
  missingPrograms(names: readonly string[], configuration: Configuration): Promise<string[]>;
}

function configurationFindings(
  { home, file, warnings }: Configuration,
  servers: readonly McpServer[],
): Finding[] {
  const topic = 'Configuration';
  const mistakes = [...warnings, ...servers.flatMap(({ problem }) => problem ?? [])];
  if (mistakes.length > 0) return mistakes.map((detail) => ({ topic, status: 'warning', detail }));

  const detail = file
    ? `no mistakes in ${file}`
    : `the defaults, since there is no ${resolvePath(home, 'config.json')}`;

  return [{ topic, status: 'ok', detail }];
}

/** `NAME=value` for each that is set, in either case, without any user and password. */
function settingsOf(environment: Environment, names: readonly string[]): string[] {
  return names
    .flatMap((name) => [name.toLowerCase(), name])
    .flatMap((name) => {
      const value = environment[name]?.trim().replace(/^(\w+:\/\/)?.*@/, '$1');

      return value ? [`${name}=${value}`] : [];
    });
}

function proxyFinding({ environment }: Machine, endpointFailed: boolean): Finding {
  const proxies = settingsOf(environment, PROXY_VARIABLES);
  const others = settingsOf(environment, ['NO_PROXY', 'NODE_EXTRA_CA_CERTS']);
  const detail = [...(proxies.length > 0 ? proxies : ['none']), ...others].join(', ');
  if (proxies.length === 0 || !endpointFailed) return { topic: 'Proxy', status: 'ok', detail };

  return {
    topic: 'Proxy',
    status: 'warning',
    detail,
    remedy:
      "If the proxy is in the way, add the endpoint's host to NO_PROXY. If it has its own certificate authority, name that file in NODE_EXTRA_CA_CERTS.",
  };
}

/** Looks for git, which most work needs, and for the programs of the configured MCP servers. */
async function pathFinding(
  machine: Machine,
  configuration: Configuration,
  servers: readonly McpServer[],
): Promise<Finding> {
  const commands = servers.flatMap((server) =>
    server.transport === 'stdio' && !server.problem && !server.cwd ? [server.command] : [],
  );
  // A relative path starts at a session's folder, and the `PATH` has no say in it.
  const findable = commands.filter((command) => isAbsolute(command) || !/[\\/]/.test(command));
  const programs = [...new Set(['git', ...findable])];
  const missing = await machine.missingPrograms(programs, configuration);

  if (missing.length === 0) {
    return { topic: 'PATH', status: 'ok', detail: `has ${programs.join(', ')}` };
  }

  const withoutGit = isWindowsPath(configuration.home)
    ? ' No command or hook can run without Git for Windows.'
    : ' Until then, /undo does not cover commands.';
  const cost = missing.includes('git') ? withoutGit : '';

  return {
    topic: 'PATH',
    status: 'warning',
    detail: `lacks ${missing.join(', ')}`,
    remedy: `Install what is missing, or add its folder to PATH in your shell's profile, and restart the editor.${cost}`,
  };
}

function sandboxFinding(obstacle: Obstacle | undefined): Finding {
  const topic = 'Sandbox';
  if (!obstacle) return { topic, status: 'ok', detail: 'works, so auto runs commands unasked' };

  const remedy = `${obstacle.remedy} Until then, auto asks before commands.`;

  return { topic, status: 'warning', detail: obstacle.cause, remedy };
}

export interface DoctorServices extends Pick<ModelCheck, 'askServer' | 'clock'> {
  readonly machine: Machine;
  /** Names the database that holds the sessions, or rejects. Undefined if they are files. */
  readonly tryStore?: () => Promise<string | undefined>;
}

async function storeFindings({ tryStore }: DoctorServices): Promise<Finding[]> {
  const topic = 'Sessions';

  try {
    const name = await tryStore?.();

    return name === undefined ? [] : [{ topic, status: 'ok', detail: `in ${name}` }];
  } catch (error) {
    return [{ topic, status: 'failed', detail: messageOf(error) }];
  }
}

/** Everything that `berth doctor` and `/doctor` report. */
export async function diagnose(
  check: ModelCheck & DoctorServices,
  trySandbox: () => Promise<Obstacle | undefined>,
): Promise<Finding[]> {
  const { machine } = check;
  const servers = await machine.serversOf(check.configuration);

  const [model, path, obstacle, store] = await Promise.all([
    checkModel(check),
    pathFinding(machine, check.configuration, servers),
    trySandbox(),
    storeFindings(check),
  ]);
  const endpointFailed = hasFailed(model.filter((finding) => finding.topic === 'Endpoint'));
  const log = `${machine.logFile} (BERTH_LOG=debug makes it say more)`;

  return [
    ...configurationFindings(check.configuration, servers),
    ...model,
    proxyFinding(machine, endpointFailed),
    path,
    sandboxFinding(obstacle),
    ...store,
    { topic: 'Log', status: 'ok', detail: log },
  ];
}
