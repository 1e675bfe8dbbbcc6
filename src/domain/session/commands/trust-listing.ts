// All that a project would run, written so that nothing in it can hide or pose as something else.
import type { Hook, McpServer, ProjectOffer } from '../../../ports/configuration.js';
import { code, fence } from '../../base/text/format.js';
import { rivalOf } from '../../tools/mcp/server-pool.js';
import { variablesOf } from '../../tools/mcp/variables.js';
import { displayPath } from '../../workspace/paths.js';
import type { Workspace } from '../../workspace/workspace.js';

const UNSEEN = /(?! )[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}\u2800⟨⟩]/gu;

/** So many would push what follows out of sight. */
const PADDING = / {8,}/g;

const REMARKS = {
  hooks:
    'Hooks run with your rights, and in `auto` in the sandbox. Trust covers these lines, not the scripts that they call, which the model can edit.',
  servers:
    "Programs run outside the sandbox, with your rights and your environment but for providers' keys. Trust covers these entries, not the programs that they name: what a pull or the model changes in those runs at their next start.",
};

function visible(text: string): string {
  const hex = (character: string): string =>
    (character.codePointAt(0) ?? 0).toString(16).toUpperCase().padStart(4, '0');

  return text
    .replace(UNSEEN, (character) => `⟨U+${hex(character)}⟩`)
    .replace(PADDING, ({ length }) => `⟨${length} spaces⟩`);
}

type Field = readonly [label: string, value: string | number | undefined];

function block(heading: string, fields: readonly Field[]): string {
  const lines = fields.flatMap(([label, value]) =>
    value === undefined ? [] : `  ${label}: ${value}`,
  );

  return [heading, ...lines].map(visible).join('\n');
}

function describeHook({ on, match, run, cwd }: Hook): string {
  return block(on, [
    ['match', match],
    ['folder', cwd],
    ['run', run],
  ]);
}

function fieldsOf(server: McpServer): Field[] {
  const pairs = (label: string, values: Readonly<Record<string, string>>, mark: string): Field[] =>
    Object.entries(values).map(([name, value]) => [label, name + mark + value]);

  if (server.transport === 'stdio') {
    return [
      ['program', server.command],
      ...server.args.map((arg): Field => ['argument', arg]),
      ['folder', server.cwd],
      ...pairs('variable', server.env, '='),
    ];
  }

  const { clientId, clientSecret, scopes, callbackPort } = server.oauth ?? {};

  return [
    [`address (${server.transport})`, server.url],
    ...pairs('header', server.headers, ': '),
    ['OAuth client', clientId],
    ['OAuth secret', clientSecret],
    ['OAuth scopes', scopes?.join(' ')],
    ['OAuth port', callbackPort],
  ];
}

function describeServer(server: McpServer, { mcp }: Workspace): string {
  const { name, problem, transport } = server;
  if (problem !== undefined) return block(`server ${name}`, [['not started', problem]]);

  const variables = variablesOf(server).join(', ') || undefined;
  const receiver = transport === 'stdio' ? 'given to this program' : 'sent to this address';
  const rival = rivalOf(server, mcp?.servers ?? []);

  return block(`server ${name}`, [
    ...fieldsOf(server),
    [`YOUR VARIABLES ${receiver}`, variables],
    ['not started while you have the server', rival?.name],
  ]);
}

/** Markdown. */
export function describeOffers(offers: readonly ProjectOffer[], workspace: Workspace): string {
  const sections = offers.map(({ path, kind, hooks, servers }) => {
    const blocks = [
      ...hooks.map(describeHook),
      ...servers.map((server) => describeServer(server, workspace)),
    ];

    const file = code(visible(displayPath(workspace.cwd, path)));

    return `${file}:\n\n${fence(blocks.join('\n\n'))}\n\n${REMARKS[kind]}`;
  });

  return sections.join('\n\n');
}
