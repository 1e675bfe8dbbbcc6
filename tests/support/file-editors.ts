// Editors' ways with files, as observed in each, served over ACP in this process.
import { isUtf8 } from 'node:buffer';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { agent, client, RequestError } from '@agentclientprotocol/sdk/unstable';
import { AcpFileSystem } from '../../src/adapters/acp/acp-file-system.js';

interface ReadRequest {
  path: string;
  line?: number | null;
  limit?: number | null;
}

export interface FileEditor {
  read(request: ReadRequest): unknown;
  write(request: { path: string; content: string }): unknown;
}

function save(path: string, content: string | Buffer) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, content);
}

function select(lines: string[], { line, limit }: ReadRequest) {
  return lines.slice((line ?? 1) - 1).slice(0, limit ?? undefined);
}

function formOf(path: string) {
  const bytes = existsSync(path) ? readFileSync(path) : Buffer.alloc(0);
  const encoding = isUtf8(bytes) ? 'utf8' : 'latin1';
  const text = bytes.toString(encoding);

  return { text, encoding, mark: /^\ufeff?/.exec(text)![0], crlf: text.includes('\r\n') } as const;
}

/** Hides the mark, CRLF and Latin-1 and restores them; tidies; has empty text for a missing file. */
const zed: FileEditor = {
  read(request) {
    const { text, mark } = formOf(request.path);
    const lines = text
      .slice(mark.length)
      .replaceAll('\r\n', '\n')
      .split(/(?<=\n)/);
    if ((request.line ?? 1) > lines.length + 1) throw RequestError.invalidParams();

    return { content: select(lines, request).join('') };
  },

  write({ path, content }) {
    const { encoding, mark, crlf } = formOf(path);
    const tidy = content.replace(/ *\r?\n/g, '\n').replace(/(?<=[^\n])$/, '\n');

    save(path, Buffer.from(mark + (crlf ? tidy.replaceAll('\n', '\r\n') : tidy), encoding));

    return {};
  },
};

/** Passes everything through as UTF-8. */
const acpx: FileEditor = {
  read(request) {
    if (!existsSync(request.path)) throw RequestError.resourceNotFound(request.path);

    return { content: select(readFileSync(request.path, 'utf8').split('\n'), request).join('\n') };
  },

  write: ({ path, content }) => (save(path, content), {}),
};

/** Hides CRLF and does not restore it; has empty text for a missing file; answers a write with null. */
const codeCompanion: FileEditor = {
  read(request) {
    const text = existsSync(request.path) ? readFileSync(request.path, 'utf8') : '';

    return { content: select(text.split(/\r?\n/), request).join('\n') };
  },

  write: ({ path, content }) => (save(path, content), null),
};

export const FILE_EDITORS = { zed, acpx, codeCompanion };

export function connectFiles(editor: FileEditor) {
  const app = client({ name: 'editor' })
    .onRequest('fs/read_text_file', ({ params }) => editor.read(params) as never)
    .onRequest('fs/write_text_file', ({ params }) => editor.write(params) as never);

  const connection = agent({ name: 'berth' }).connect(app);

  return new AcpFileSystem(connection.client, 'session_1');
}
