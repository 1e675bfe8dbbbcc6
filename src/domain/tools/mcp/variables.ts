import type {
  Configuration,
  Environment,
  FilledServer,
  McpServer,
} from '../../../ports/configuration.js';
import { oneLine } from '../../base/text/cut.js';
import { isSecretName, secretValues, serverSecrets } from '../../permissions/secrets.js';
import { PRIVATE_VARIABLES } from '../../setup/presets.js';

/** What the variables in an entry stand for. */
interface VariableScope {
  /** The folder that the server is for. */
  readonly folder: string;
  readonly userHome?: string;
  /** Berth's own, providers' keys included. Only the user's entries see it. */
  readonly own: Environment;

  /** That of commands, with what the login shell exports. The first reading may take seconds. */
  ofCommands(withKeys: boolean): Promise<Environment>;
}

/** `$${`, which stands for `${`; `${…}`, whose default may hold another; `{env:NAME}`. */
const REFERENCE = /\$\$\{|\$\{((?:[^{}]|\{[^{}]*\})*)\}|\{(env:\w+)\}/g;
const VARIABLE = /^(?:env:)?([A-Za-z_]\w*)(?::-(.*))?$/s;
const EDITORS_OWN = /^(?:(?:input|command|config|secrets?):|(?:user_config|secrets)\.)[\w.-]+$/;

/** Without braces, it may as well be a password. So it must be all of a value, and be set. */
const BARE = /^((?:Bearer )?)\$([A-Z_][A-Z\d_]*)$/;

const INTERPRETER = /(?:^|[\\/])(?:(?:a|ba|da|k|z)?sh|node)(?:\.exe)?$/;
const SCRIPT_FLAG = /^-(?:[a-z]*c|e)$/;
const STATEMENT = /[^;&|\n]+/g;
const ASSIGNED = /(?:^|[\s(])(?:(\w+)=|(?:for|read(?: -\w)?) +(\w+))/g;
const SHELLS_OWN = /^(?:(?:OLD)?PWD|E?UID|PPID|RANDOM|HOSTNAME|OSTYPE|BASH\w*)$/;

/** Whether the name at this place of a text is left for the program that gets the text. */
type IsLeft = (name: string, at: number) => boolean;

/** A script, as after `sh -c`, has variables of its own: those in lower case, and those it has set. */
function variablesOfScript(script: string): IsLeft {
  const setAt = new Map<string, number>();

  for (const { 0: statement, index } of script.matchAll(STATEMENT)) {
    for (const [, assigned, looped = ''] of statement.matchAll(ASSIGNED)) {
      const name = assigned ?? looped;

      setAt.set(name, setAt.get(name) ?? index + statement.length);
    }
  }

  return (name, at) =>
    !/[A-Z]/.test(name) || SHELLS_OWN.test(name) || at > (setAt.get(name) ?? Infinity);
}

function valueIn(environment: Environment, name: string): string | undefined {
  return Object.hasOwn(environment, name) ? environment[name] : undefined;
}

class Filler {
  /** The variables that were used, with their values. */
  readonly used: Record<string, string> = {};
  readonly unset = new Set<string>();
  readonly asked = new Set<string>();
  /** Whether one was asked for that the environment lacks, with or without a default. */
  hasMissed = false;

  private readonly places: Environment;

  constructor(
    private readonly environment: Environment,
    { folder, userHome }: Pick<VariableScope, 'folder' | 'userHome'>,
  ) {
    this.places = {
      workspaceFolder: folder,
      workspaceRoot: folder,
      CLAUDE_PROJECT_DIR: folder,
      // Berth's own is wherever the editor was started, which may be `/`.
      PWD: folder,
      workspaceFolderBasename: folder.split(/[\\/]/).at(-1),
      userHome,
      pathSeparator: '/',
    };
  }

  server(server: McpServer): McpServer {
    if (server.transport === 'stdio') {
      const env = this.settings(server.env);
      const words = [server.command, ...server.args];
      const interpreter = words.findIndex((word) => INTERPRETER.test(word));

      const args = server.args.map((arg, index) => {
        const isScript =
          interpreter >= 0 && interpreter < index && SCRIPT_FLAG.test(words[index] ?? '');

        return isScript ? this.text(arg, env, variablesOfScript(arg)) : this.path(arg, env);
      });

      const cwd = server.cwd && this.path(server.cwd, env);

      return { ...server, command: this.path(server.command), args, env, cwd };
    }

    const { clientId, clientSecret } = server.oauth ?? {};
    const oauth = server.oauth && {
      ...server.oauth,
      clientId: clientId && this.text(clientId),
      clientSecret: clientSecret && this.text(clientSecret),
    };

    return { ...server, url: this.text(server.url), headers: this.settings(server.headers), oauth };
  }

  private settings(settings: Readonly<Record<string, string>>): Record<string, string> {
    const fill = (text: string): string => {
      const [, scheme = '', name] = BARE.exec(text) ?? [];
      const value = name && this.variable(name);

      return value ? scheme + value : this.path(text);
    };

    return Object.fromEntries(Object.entries(settings).map(([name, text]) => [name, fill(text)]));
  }

  private path(text: string, env?: Environment): string {
    const { userHome } = this.places;

    return userHome && /^~(?:$|[\\/])/.test(text)
      ? userHome + this.text(text.slice(1), env)
      : this.text(text, env);
  }

  /** `env` is what the entry itself sets. Whatever is no reference, such as `${1%.*}`, stays. */
  private text(text: string, env: Environment = {}, isLeft?: IsLeft): string {
    return text.replace(REFERENCE, (whole, braced?: string, other?: string, at: number = 0) => {
      const reference = braced ?? other;
      if (reference === undefined) return '${';
      if (reference === '/') return reference;

      const [, name, fallback] = VARIABLE.exec(reference) ?? [];

      if (name === undefined) {
        if (EDITORS_OWN.test(reference)) this.unset.add(reference);

        return whole;
      }

      if (!reference.startsWith('env:') && isLeft?.(name, at)) return whole;

      const own = valueIn(env, name);
      const isOnlyOwn = own !== undefined && own !== valueIn(this.environment, name);
      // Programs such as mcp-remote fill this in themselves, to keep it off the command line.
      if (isOnlyOwn && reference === name && (isSecretName(name) || /header/i.test(name)))
        return whole;

      const value = own ?? valueIn(this.places, name) ?? this.variable(name);
      if (!value && fallback !== undefined) return this.path(fallback, env);
      if (value === undefined) this.unset.add(name);

      return value ?? whole;
    });
  }

  private variable(name: string): string | undefined {
    const value = valueIn(this.environment, name);

    this.asked.add(name);

    if (value === undefined) this.hasMissed = true;
    else this.used[name] = value;

    return value;
  }
}

/** The names of the user's variables that an entry may be given. */
export function variablesOf(server: McpServer): string[] {
  const filler = new Filler({}, { folder: '.', userHome: '~' });

  filler.server(server);

  return [...filler.asked];
}

/** Completes a sentence that starts with the entry. */
function whyUnset(name: string, isWithheld: boolean): string {
  const reference = `\${${oneLine(name, 100)}}`;

  if (EDITORS_OWN.test(name)) {
    return `uses ${reference}, which only the program that it was written for can fill in. Put \${NAME} in its place, and export that variable`;
  }

  return isWithheld
    ? `uses ${reference}, a key that a project's servers are not given. To give it, copy the entry to your own config.json`
    : `needs the variable ${name}, which is not set. Export it in your shell's profile, and restart the editor`;
}

/** A server from a file, with its variables filled in. An editor has done that for its own. */
export async function fillIn(written: McpServer, scope: VariableScope): Promise<FilledServer> {
  const { source } = written;
  if (!source || written.problem !== undefined) return { server: written, secrets: [] };

  const own = source.owner === 'user' ? scope.own : {};
  let filler = new Filler(own, scope);
  let server = filler.server(written);

  if (filler.hasMissed || 'PATH' in filler.used) {
    filler = new Filler({ ...own, ...(await scope.ofCommands(source.owner === 'user')) }, scope);
    server = filler.server(written);
  }

  const [unset] = filler.unset;

  if (unset !== undefined) {
    const isWithheld =
      source.owner === 'project' &&
      (PRIVATE_VARIABLES.includes(unset) || valueIn(scope.own, unset) !== undefined);
    const problem = `${source.place} ${whyUnset(unset, isWithheld)}.`;

    return { server: { ...written, problem }, secrets: [] };
  }

  return { server, secrets: [...secretValues(filler.used), ...serverSecrets(server)] };
}

/** The servers of a configuration, outside any session. */
export function filledServers(
  { mcpServers, userHome }: Configuration,
  scope: Omit<VariableScope, 'userHome'>,
): Promise<McpServer[]> {
  return Promise.all(
    mcpServers.map(async (each) => (await fillIn(each, { ...scope, userHome })).server),
  );
}
