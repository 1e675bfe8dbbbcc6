const PARTS = /^(?:(https?):\/\/)?([^/]*)(.*)$/is;
const HOST_AND_PORT = /^(\[.*\]|[^:]*)(?::([^:]*))?$/;

/** The addresses that mean "listen everywhere", and where such a server is reached. */
const LOOPBACKS = new Map([
  ['', '127.0.0.1'],
  ['0.0.0.0', '127.0.0.1'],
  ['[::]', '[::1]'],
]);

/** The base URL for a value of `OLLAMA_HOST`, in which any part may be left out. */
export function ollamaUrl(value: string): string | undefined {
  const text = value.trim().replace(/^["']+|(?<!["'])["']+$/g, '');
  const [, scheme, authority = '', path = ''] = PARTS.exec(text.trim()) ?? [];
  if (path.startsWith('//')) return undefined;

  // Several colons without brackets are a bare IPv6 address.
  const [, host = `[${authority}]`, stated = ''] = HOST_AND_PORT.exec(authority) ?? [];
  const isCloud = !scheme && authority === 'ollama.com';
  const usualPort = scheme || isCloud ? '' : ':11434';
  // Ollama, too, passes over a port that is none.
  const port = /^\d+$/.test(stated) && Number(stated) <= 65_535 ? `:${stated}` : usualPort;

  const root = `${scheme ?? (isCloud ? 'https' : 'http')}://${LOOPBACKS.get(host) ?? host}${port}`;
  const url = `${root}${path.replace(/(?<!\/)\/+$/, '').replace(/\/(?:v1|api)$/, '')}/v1`;

  return URL.canParse(url) ? url : undefined;
}
