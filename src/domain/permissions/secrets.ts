// The one list of what is secret: files by their name or place, and variables by their name.
import type { Environment, McpServer } from '../../ports/configuration.js';
import { isAbsolute } from '../workspace/paths.js';

export function anyOf(...patterns: readonly RegExp[]): RegExp {
  return new RegExp(patterns.map(({ source }) => `(?:${source})`).join('|'));
}

const SECRET_NAME = anyOf(
  /^\.env|\.env$|^\.(?:dev\.vars|flaskenv|secrets?)$/,
  /^id_(?:rsa|dsa|ecdsa|ed25519)[\w-]*$|_(?:rsa|ecdsa|ed25519)$|^(?:ssh_host_\w+|deploy|priv(?:ate)?)[_-]?key$/,
  /\.(?:pem|key|p8|p12|pfx|ppk|jks|keystore|kdbx|tfstate|tfvars|kubeconfig)$/,
  /^[._](?:npmrc|netrc|pypirc|pgpass|my\.cnf|htpasswd|git-credentials|dockercfg|s3cfg|boto|authinfo|terraformrc)$/,
  /^\.(?:vault[_-](?:token|pass\w*)|\w+_history)$|^(?:kubeconfig|\.yarnrc\.yml|\.?mcp\.json)$/,
  /^\.?(?:credentials(?:\.tfrc)?|secrets?|client[_-]secrets?[\w.-]*|service[_-]?account[\w.-]*)\.json$/,
  /^(?:credentials|secrets?)\.(?:ya?ml|toml|ini|properties)$/,
);

/** Made to be shared, although the rest of the name says otherwise. */
const SHARED_NAME = anyOf(
  /(?:^|[._-])(?:examples?|samples?|templates?|tmpl|tpl|dist|defaults|schema)(?:\.[a-z]+)?$/,
  /^\.env.*[._-](?:example|sample|template)[._-]/,
  /(?:^|[._-])(?:pub|public|pubkey)(?:[._-]key)?\.(?:pem|key)$/,
  /^(?:ca|cacerts?|certs?|certificate|chain|fullchain)\.pem$|[._-](?:cert|crt|bundle)\.pem$/,
  /^\.env.*\.(?:[cm]?[jt]s|md)$|^\.envoy/,
);

const SECRET_PLACE = anyOf(
  /\/\.(?:ssh|aws|gnupg|kube|azure|password-store|secrets|config\/gcloud)(?:\/|$)/,
  /\/\.(?:git\/config|docker\/config\.json|config\/gh\/hosts\.yml|m2\/settings\.xml|codex\/auth\.json)$/,
  /\/\.(?:(?:cargo|gem|config\/git)\/credentials|cache\/huggingface\/token|config\/rclone\/rclone\.conf)$/,
  /\/\.(?:gradle\/gradle\.properties|m2\/settings-security\.xml)$/,
  /\/\.berth\/(?:server-token$|(?:mcp-sign-ins|writes)(?:\/|$))/,
  /\/(?:\.local\/share\/keyrings|library\/keychains)\//,
  /^\/(?:proc\/.+\/environ$|etc\/g?shadow$|(?:var\/)?run\/secrets(?:\/|$))/,
);

/** In Berth's home: its keys and tokens, the headers of MCP servers, and the bytes of unfinished writes. */
const OWN_SECRET =
  /^(?:config\.json|credentials\.json|server-token|(?:mcp-sign-ins|writes)(?:\/|$))/;

/** A copy that an editor or a person made holds what the file did. Windows ignores a final dot. */
const COPY_MARKS = /^#|^\.(?=\.)|(?:\.(?:bak|backup|old|orig|save|swp)|[~#. ])$/g;

function folded(path: string): string {
  return path.toLowerCase().replaceAll('\\', '/');
}

/** Whether an absolute path holds secrets. `home` is Berth's own folder. Case never matters. */
export function isSecretFile(path: string, home?: string): boolean {
  const place = folded(path);
  const name = place.slice(place.lastIndexOf('/') + 1).replace(COPY_MARKS, '');
  const own = home === undefined ? undefined : `${folded(home)}/`;

  return (
    (SECRET_NAME.test(name) && !SHARED_NAME.test(name)) ||
    SECRET_PLACE.test(place) ||
    (own !== undefined && place.startsWith(own) && OWN_SECRET.test(place.slice(own.length)))
  );
}

/** A key may have any name, as after `ssh-keygen -f deploy`. Code that names the heading has none. */
export function holdsPrivateKey(text: string): boolean {
  return /^-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----\r?$/m.test(text);
}

/** Tried on the name's words, so that `KEYBOARD` and `GIT_AUTHOR_NAME` are not taken for secrets. */
const SECRET_VARIABLE = anyOf(
  /(?:token|secret|password|passwd|passphrase|connection_string)s?(?:_|$)/,
  /(?:api|access|private|secret|encryption|signing|master|license|account)key(?:_|$)/,
  /(?:^|_)(?:keys?|pass|pat|auth|authorization|creds?|credentials?|cookie|dsn|webhook)(?:_|$)|_pwd$/,
);

/** The variable tells about a secret, or is meant to be published. */
const OPEN_VARIABLE = anyOf(
  /(?:^|_)(?:cache|sort|partition|primary|foreign|routing|index|lookup|object|project)_key$/,
  /(?<!secret)_ids?$/,
  /_(?:name|user|username|file|path|dir|sock|type|mode|method|provider|host|domain|prefix)$/,
  /_(?:header|algorithm|backend|endpoint|issuer|audience|scopes?|ttl|expiry|length|limit|count)$/,
  /(?<!webhook|secret)_ur[il]$|(?:^|_)(?:public|publishable)_|^max_|_max_/,
);

const PASSWORD_IN_ADDRESS = /:\/\/[^\s/:@]*:([^\s/@]+)@/g;

/** Whether a variable or a header of this name holds a secret. */
export function isSecretName(name: string): boolean {
  const words = name
    .replace(/(?<=[a-z])(?=[A-Z])|[^A-Za-z]+/g, '_')
    .replace(/_$/, '')
    .toLowerCase();

  return SECRET_VARIABLE.test(words) && !OPEN_VARIABLE.test(words);
}

/** A password as an address spells it, and as a program gets it from there. */
function withDecoded(password: string): string[] {
  const decoded = password.replace(/%[2-7][\da-f]/gi, decodeURIComponent);

  return decoded === password ? [password] : [password, decoded];
}

/** The values of the secret variables, and the password of any address in the others. */
export function secretValues(environment: Environment): string[] {
  return Object.entries(environment).flatMap(([name, value = '']) => {
    const passwords = [...value.matchAll(PASSWORD_IN_ADDRESS)].flatMap(([, password = '']) =>
      withDecoded(password),
    );

    // A key in base64 can start with a slash too, but is followed by no plain name.
    const isPath = isAbsolute(value) && /^(?:\/[a-z.][a-z\d._-]*\/|\/Users\/|[^/])/.test(value);

    return isSecretName(name) && !isPath ? [value.trim(), ...passwords] : passwords;
  });
}

/** Whether the text has a long run of mixed letters and digits, or an address with a password. */
export function looksLikeSecret(text: string): boolean {
  const words = text.match(/[a-z\d]{12,}/gi) ?? [];

  return (
    words.some((word) => /\d/.test(word) && /[a-z]/i.test(word)) ||
    text.search(PASSWORD_IN_ADDRESS) >= 0
  );
}

function queryOf(url: string): Environment {
  return Object.fromEntries(
    [...url.matchAll(/[?&]([^=&#]+)=([^&#]*)/g)].map(([, name = '', value]) => [name, value]),
  );
}

/** The same for what a server is given. A reference to a variable is not yet a secret. */
export function serverSecrets(server: McpServer): string[] {
  const given =
    server.transport === 'stdio'
      ? [server.env]
      : [server.headers, { clientSecret: server.oauth?.clientSecret }, queryOf(server.url)];

  return given
    .flatMap(secretValues)
    .map((value) => value.replace(/^(?:bearer|basic|token)\s+/i, ''))
    .filter((value) => value !== '' && !(server.source && /\$\{|\{env:|^\$[A-Z_\d]+$/.test(value)));
}

/** A password that is also the name of the project's folder would make every path useless. */
export function maskableIn(cwd: string, secrets: readonly string[]): string[] {
  return secrets.filter((secret) => !cwd.includes(secret));
}
