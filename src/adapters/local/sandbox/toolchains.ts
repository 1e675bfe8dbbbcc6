// Where the programs are that commands need, and what they must be told.
import { basename, dirname, join, resolve } from 'node:path';
import { type Homes, ownSkillFolders } from '../../../domain/setup/places.js';
import type { Environment } from '../../../ports/configuration.js';
import { linkedCaches } from './caches.js';
import { holds, namesIn, realPath } from './disk.js';

/** Relative to the user's home. */
const TOOLCHAINS = `.cargo .rustup .nvm .volta .fnm .bun .deno .pyenv .rbenv .rvm .gem .asdf .sdkman
  .jdks .m2 .gradle .dotnet .nuget .ghcup .cabal .stack .opam .pub-cache .conda .pixi .nix-profile go
  miniconda3 miniforge3 anaconda3 Android/Sdk .local/bin .local/lib .local/state/nix .config/git
  .local/share/mise .local/share/uv .local/share/pnpm .local/share/fnm .local/share/pipx
  .local/share/virtualenvs .virtualenvs .cache/puppeteer .yarn/berry
  /var/lib/gems /var/lib/snapd /var/lib/dpkg
  /var/cache/fontconfig /run/current-system /private/var/db /private/var/select
  /home/linuxbrew/.linuxbrew`.split(/\s+/);

/** Such as `JAVA_HOME`, `GOROOT`, `VIRTUAL_ENV`, `PYTHONPATH` and `SSL_CERT_FILE`. */
const NAMES_PLACE =
  /^(?!XDG_|TMP|BERTH_|GNUPG|CDPATH).*(?:HOME|ROOT|DIR|PREFIX|PATH|_ENV|CERTS?(?:_FILE)?|BUNDLE)$/;

/** The drives of Windows in WSL, whose programs cannot run in the sandbox. */
const WINDOWS_DRIVE = /^\/mnt\/[a-z]\//;

/** The later ones are for tools that ignore the first, or would prefer a proxy in their settings. */
const PROXY_VARIABLES = `http_proxy https_proxy all_proxy HTTP_PROXY HTTPS_PROXY ALL_PROXY
  npm_config_proxy npm_config_https_proxy YARN_HTTP_PROXY YARN_HTTPS_PROXY PIP_PROXY
  CARGO_HTTP_PROXY`.split(/\s+/);

/** A look for a newer version, or a report of use, would raise a question about a host. */
const QUIET: Environment = {
  npm_config_update_notifier: 'false',
  NO_UPDATE_NOTIFIER: '1',
  PIP_DISABLE_PIP_VERSION_CHECK: '1',
  DENO_NO_UPDATE_CHECK: '1',
  DO_NOT_TRACK: '1',
  NEXT_TELEMETRY_DISABLED: '1',
  DOTNET_CLI_TELEMETRY_OPTOUT: '1',
};

/** What a program that was unpacked anywhere and linked into the user's home needs. */
function linkedPrograms(userHome: string): string[] {
  return ['bin', '.local/bin']
    .flatMap((folder) =>
      namesIn(join(userHome, folder)).map((name) => join(userHome, folder, name)),
    )
    .flatMap((path) => realPath(path) ?? [])
    .flatMap((path) => (basename(dirname(path)) === 'bin' ? dirname(path) : path));
}

/** A folder of the user's skills, and those of them that are links into their dotfiles. */
function skillsIn(folder: string): string[] {
  const linked = namesIn(folder).flatMap((name) => {
    const file = join(folder, name, 'SKILL.md');
    const real = realPath(file) ?? file;

    return real !== file && basename(real) === 'SKILL.md' ? [dirname(file), dirname(real)] : [];
  });

  return [folder, ...linked];
}

/** The folders and files, as they are named and whether or not they exist, that tools are in. */
export function toolchainsOf(
  environment: Environment,
  homes: Homes,
  roots: readonly string[],
): string[] {
  const { userHome } = homes;
  const named = Object.entries(environment)
    .flatMap(([name, value = '']) => (NAMES_PLACE.test(name) ? value.split(':') : []))
    .filter((path) => path.startsWith('/') && !WINDOWS_DRIVE.test(path))
    .map((path) => resolve(path))
    .concat(linkedPrograms(userHome ?? '/'));

  const installed = named.filter((path) => /^(?:\.?bin|shims)$/.test(basename(path))).map(dirname);
  const known = [
    ...TOOLCHAINS.map((path) => resolve(userHome ?? '/', path)),
    ...ownSkillFolders(homes).flatMap(skillsIn),
  ];

  // In the roots, a command could put a link to any folder in a toolchain's place.
  return [...new Set([...named, ...installed, ...known, ...linkedCaches(environment)])].filter(
    (path) => !roots.some((root) => holds(root, path)),
  );
}

/** Java takes a proxy only from its properties. */
function javaProxy({ hostname, port, username, password }: URL): string {
  const settings = { Host: hostname, Port: port, User: username, Password: password };

  return ['http', 'https']
    .flatMap((scheme) =>
      Object.entries(settings).flatMap(([name, value]) =>
        value === '' ? [] : `-D${scheme}.proxy${name}=${value}`,
      ),
    )
    .join(' ');
}

/** Adds what tools need to work confined, with the proxy at this address. */
export function withToolSettings(variables: Environment, proxy: string): Environment {
  const java = `${javaProxy(new URL(proxy))} -Dhttp.nonProxyHosts=`;

  const added = (name: string, words: string): Environment => ({
    [name]: `${variables[name] ?? ''} ${words}`.trim(),
  });

  return {
    ...QUIET,
    ...variables,
    ...Object.fromEntries(PROXY_VARIABLES.map((name) => [name, proxy])),
    // The proxy tells the commands' own servers from the machine's.
    no_proxy: '',
    NO_PROXY: '',
    ...added('GRADLE_OPTS', java),
    ...added('MAVEN_OPTS', `${java} -Daether.connector.http.useSystemProperties=true`),
    // Root cannot give a file away here, and tar would fail for it.
    ...(process.getuid?.() === 0 && added('TAR_OPTIONS', '--no-same-owner')),
    ...(variables.XDG_RUNTIME_DIR !== undefined && { XDG_RUNTIME_DIR: '/tmp' }),
    TMPDIR: '/tmp',
  };
}
