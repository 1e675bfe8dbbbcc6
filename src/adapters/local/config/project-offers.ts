// What a project's files would run, if the user trusted them. Loaded only when there is such a file.
import { createHash } from 'node:crypto';
import { realpath } from 'node:fs/promises';
import { dirname } from 'node:path';
import { hookFromBelow } from '../../../domain/agent/hooks/hook-rule.js';
import { Failure, messageOf } from '../../../domain/base/failure.js';
import { isObject, objectOf } from '../../../domain/base/text/json.js';
import { isInside } from '../../../domain/workspace/paths.js';
import type { ProjectOffer } from '../../../ports/configuration.js';
import { readHooks } from './hook-entries.js';
import { JsonDocument } from './json-document.js';
import { readServers } from './server-entries.js';
import { readSettingsText } from './settings-text.js';

export interface FoundOffer {
  readonly offer: ProjectOffer;
  readonly warnings: readonly string[];
}

const SERVER_KEYS = ['mcpServers', 'servers'];

/** Comments, layout and the file's other settings have no part in the fingerprint. */
function offerOf(contents: Omit<ProjectOffer, 'fingerprint'>): ProjectOffer {
  const servers = contents.servers.map((each) => ({
    ...each,
    source: undefined,
    problem: each.problem !== undefined,
  }));
  const hash = createHash('sha256').update(JSON.stringify([contents.hooks, servers]));

  return { ...contents, fingerprint: hash.digest('hex') };
}

/** `levelsUp` is how far above the session's folder the file's project is. */
export function hooksOffer(document: JsonDocument, levelsUp: number): FoundOffer[] {
  const { file: path } = document;
  const { hooks: list } = objectOf(document.value);
  if (list === undefined) return [];

  const found = readHooks(list, (keys) => document.locate(['hooks', ...keys]));
  const hooks = found.hooks.map((hook) => hookFromBelow(hook, dirname(dirname(path)), levelsUp));
  const { warnings } = found;

  return [
    { offer: offerOf({ kind: 'hooks', path, hooks, servers: [], problem: warnings[0] }), warnings },
  ];
}

async function readServersFile(path: string, top: string): Promise<ReturnType<typeof readServers>> {
  if (!isInside(await realpath(top), await realpath(path))) {
    throw new Failure('configuration', `${path} is a link that leads out of the project.`);
  }

  const document = new JsonDocument(path, (await readSettingsText(path)) ?? '');
  const { value } = document;
  if (!isObject(value)) throw document.failure({ path: [], problem: 'must be an object in { }' });

  // Plugins leave the outer key out.
  const keys = SERVER_KEYS.filter((key) => key in value).slice(0, 1);
  const [key] = keys;
  const entries = Object.entries(value).filter(([name]) => !['$schema', 'inputs'].includes(name));
  const map = key === undefined ? Object.fromEntries(entries) : value[key];

  const found = readServers(map, 'project', (below) => document.locate([...keys, ...below]));

  return { ...found, warnings: [...found.warnings, ...document.encodingWarnings] };
}

/** A mistake in it costs only its servers. `top` is the repository's. */
export async function serversOffer(path: string, top: string): Promise<FoundOffer> {
  const { servers, warnings } = await readServersFile(path, top).catch((error: unknown) => ({
    servers: [],
    warnings: [`${messageOf(error)} Its servers are not in use.`],
  }));

  return {
    offer: offerOf({ kind: 'servers', path, hooks: [], servers, problem: warnings[0] }),
    warnings,
  };
}
