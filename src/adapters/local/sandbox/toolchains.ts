// Where the programs are that commands need, and where they may keep their caches.
import { basename, dirname, join, resolve } from 'node:path';
import type { Environment } from '../../../ports/configuration.js';

/** Relative to the user's home. */
const TOOLCHAINS = `.cargo .rustup .nvm .volta .fnm .bun .deno .pyenv .rbenv .rvm .gem .asdf .sdkman
  .jdks .m2 .gradle .dotnet .nuget .ghcup .cabal .stack .opam .pub-cache .conda .pixi .nix-profile go
  miniconda3 miniforge3 anaconda3 Android/Sdk .local/bin .local/lib .local/state/nix .config/git
  .local/share/mise .local/share/uv .local/share/pnpm .local/share/fnm .local/share/pipx
  .local/share/virtualenvs .virtualenvs .cache/ms-playwright .cache/puppeteer .cache/Cypress
  .cache/pypoetry/virtualenvs .agents/skills /var/lib/gems /var/lib/snapd /var/lib/dpkg
  /var/cache/fontconfig /run/current-system /private/var/db /private/var/select
  /home/linuxbrew/.linuxbrew`.split(/\s+/);

/** Such as `JAVA_HOME`, `GOROOT`, `VIRTUAL_ENV`, `PYTHONPATH` and `SSL_CERT_FILE`. */
const NAMES_PLACE =
  /^(?!XDG_|TMP|BERTH_|GNUPG|CDPATH).*(?:HOME|ROOT|DIR|PREFIX|PATH|_ENV|CERTS?(?:_FILE)?|BUNDLE)$/;

/** The drives of Windows in WSL, whose programs cannot run in the sandbox. */
const WINDOWS_DRIVE = /^\/mnt\/[a-z]\//;

/** The folders and files, as they are named and whether or not they exist, that tools are in. */
export function toolchainsOf(environment: Environment, userHome: string | undefined): string[] {
  const named = Object.entries(environment)
    .flatMap(([name, value = '']) => (NAMES_PLACE.test(name) ? value.split(':') : []))
    .filter((path) => path.startsWith('/') && !WINDOWS_DRIVE.test(path))
    .map((path) => resolve(path));

  const installed = named.filter((path) => /^(?:bin|shims)$/.test(basename(path))).map(dirname);
  const known = TOOLCHAINS.map((path) => resolve(userHome ?? '/', path));

  return [...new Set([...named, ...installed, ...known])];
}

/** Each variable that moves a cache, with a folder for it. */
const CACHES: Readonly<Record<string, string>> = {
  XDG_CACHE_HOME: 'xdg',
  npm_config_cache: 'npm',
  CARGO_HOME: 'cargo',
};

/** Makes what tools need in `folder`, and returns the variables that send them there. */
export function prepareCaches(
  folder: string,
  _environment: Environment,
  _userHome: string | undefined,
): Promise<Environment> {
  return Promise.resolve(
    Object.fromEntries(Object.entries(CACHES).map(([name, place]) => [name, join(folder, place)])),
  );
}
