import type { ProtocolVersion } from '../composition/editor-server.js';

export function protocolNamed(name: string | undefined): ProtocolVersion | undefined {
  if (name === '1' || name === 'v1') return 1;

  return name === '2' || name === 'v2' ? 2 : undefined;
}

/** Takes the options of `berth acp` out of a command line. One with a wrong value stays in. */
export function withoutAcpOptions(args: readonly string[]): {
  readonly words: string[];
  readonly protocol?: ProtocolVersion;
} {
  const words = args
    .filter((arg) => arg !== '--shared')
    .flatMap((arg) => (arg.startsWith('--protocol=') ? arg.split('=') : arg));
  const at = words.indexOf('--protocol');
  const protocol = at < 0 ? undefined : protocolNamed(words[at + 1]);

  return { words: protocol ? words.toSpliced(at, 2) : words, protocol };
}
