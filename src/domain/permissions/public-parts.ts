// Some secret files and variables also hold settings without which tools go wrong.
import type { Environment } from '../../ports/configuration.js';
import { isSecretName, secretValues } from './secrets.js';

/** A token may also stand in the place of a web address's user. */
const SIGN_IN = /(https?:\/\/)[^\s/@]*@|(:\/\/[^\s/:@]*):[^\s/@]*(?=@)/g;

const SETTING = /^\s*([\w@:.-]+)\s*=/;
/** A member of one of TOML's inline tables. */
const INLINE_SETTING = /(?<=[{,])[ \t]*([\w-]+)[ \t]*=[ \t]*(?:"(?:[^"\\\n]|\\.)*"|'[^'\n]*')/g;
const SECTION = /^\s*\[[^=]*\]\s*$/;

/** Only the sandbox's own proxy can be reached. */
const PROXY = /^(?:https?-|no-?)?proxy$|^systemProp\.https?\.(?:nonP|p)roxy/;

/** Maven's sign-ins and proxies, and its comments. */
const MAVEN_SECRET =
  /<!--[^]*?(?:-->|$)|<(servers|proxies)(?:\s[^<>]*)?(?<!\/)>[^]*?(?:<\/\1\s*>|$)/g;
const XML_VALUE =
  /<([\w.-]+)(?:\s[^<>]*)?>(?:[^<]|<!\[CDATA\[(?:(?!\]\]>|<!\[CDATA\[)[^])*\]\]>)*<\/\1\s*>/g;

function isSecretSetting(name: string): boolean {
  return isSecretName(name) || /header$/i.test(name);
}

function plainAddresses(text: string): string {
  return text.replace(SIGN_IN, '$1$2');
}

function keepLines(text: string, isPublic: (line: string) => boolean): string {
  const lines = text.split('\n').filter((line) => line.trim() === '' || isPublic(line));

  return plainAddresses(lines.join('\n'));
}

/** Comments go too, since old tokens live on in them. */
function settingsOnly(text: string): string {
  return keepLines(text.replaceAll('\\\n', ''), (line) => {
    const name = SETTING.exec(line)?.[1];

    return name === undefined ? SECTION.test(line) : !isSecretSetting(name) && !PROXY.test(name);
  });
}

function withoutSignIns(text: string): string {
  return keepLines(
    text,
    (line) => !isSecretSetting(/^[\s#;]*([\w.-]+)\s*[=:]/.exec(line)?.[1] ?? ''),
  ).replace(INLINE_SETTING, (setting, name: string) =>
    isSecretSetting(name) ? ` ${name} = ""` : setting,
  );
}

/** Yarn 1 writes `"//host/:_authToken" value`, with nothing between the name and the value. */
function withoutYarnSignIns(text: string): string {
  return keepLines(withoutSignIns(text), (line) => {
    const name = /^[\s#"]*([^\s"=]*)/.exec(line)?.[1] ?? '';

    return !isSecretSetting(name.slice(name.lastIndexOf(':') + 1));
  });
}

function yamlSettingsOnly(text: string): string {
  return keepLines(
    text,
    (line) => /^\s*[^#\s].*:|^\s*- /.test(line) && !/auth(?:token|ident)/i.test(line),
  );
}

/** Mirrors and profiles say where a build's dependencies are from. */
function mavenSettingsOnly(text: string): string {
  const settings = text
    .replace(MAVEN_SECRET, '')
    .replace(XML_VALUE, (element, name: string) => (isSecretSetting(name) ? '' : element));

  return plainAddresses(settings);
}

/** A certificate is no secret, whatever its file is called. */
function certificatesOnly(text: string): string {
  const certificates = text.match(
    /^-----BEGIN CERTIFICATE-----[\w\s+/=]*-----END CERTIFICATE-----/gm,
  );

  return (certificates ?? []).map((certificate) => `${certificate}\n`).join('');
}

/** A user's settings for a tool. They are no secret files, but may hold a sign-in. */
export const TOOL_SETTINGS =
  /\/(?:pip\.conf|uv\.toml|\.condarc|\.gitconfig|\.yarnrc|\.config\/(?:git\/config|go\/env)|\.cargo\/config(?:\.toml)?)$/;

const PARTS: readonly (readonly [RegExp, (text: string) => string])[] = [
  [/\/\.(?:npmrc|git\/config|gradle\/gradle\.properties)$/, settingsOnly],
  [/\/\.m2\/settings\.xml$/, mavenSettingsOnly],
  [/\/\.yarnrc\.yml$/, yamlSettingsOnly],
  [/\/\.yarnrc$/, withoutYarnSignIns],
  [TOOL_SETTINGS, withoutSignIns],
  [/\.pem$/, certificatesOnly],
];

export function publicPartOf(path: string): ((text: string) => string) | undefined {
  return PARTS.find(([name]) => name.test(path))?.[1];
}

/** Leaves out secret variables, and the sign-in of any address in the others. */
export function publicVariables(
  environment: Environment,
  holdsSecret: (text: string) => boolean,
): Environment {
  const entries = Object.entries(environment).flatMap(([name, given = '']): [string, string][] => {
    const value = plainAddresses(given);

    // Git fails if one of these is missing, and the key says what the value is.
    if (/^GIT_CONFIG_(?:KEY|VALUE)_/.test(name)) {
      const isSecret =
        name.includes('VALUE') && isSecretSetting(environment[name.replace('VALUE', 'KEY')] ?? '');

      return [[name, isSecret ? '' : value]];
    }

    const isSecret =
      secretValues({ [name]: value }).length > 0 || (name !== 'PATH' && holdsSecret(value));

    return isSecret ? [] : [[name, value]];
  });

  return Object.fromEntries(entries);
}
