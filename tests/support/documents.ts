// Makes the PDFs, images and notebooks that tests read.
import { randomBytes } from 'node:crypto';
import { crc32, deflateSync } from 'node:zlib';

const ENCRYPTION = `/Encrypt << /Filter /Standard /V 1 /R 2 /P -4 /O <${'ab'.repeat(32)}> /U <${'cd'.repeat(32)}> >> /ID [<01> <01>]`;

const HELVETICA = '/Subtype /Type1 /BaseFont /Helvetica';

/** A PDF with each text on a page of its own, in letters small enough for a long one to fit. */
export function pdf(
  texts: string[],
  { isEncrypted = false, font = HELVETICA, annotations = '' } = {},
) {
  const kids = texts.map((_, index) => `${4 + 2 * index} 0 R`).join(' ');

  const objects = [
    '<< /Type /Catalog /Pages 2 0 R >>',
    `<< /Type /Pages /Kids [${kids}] /Count ${texts.length} >>`,
    `<< /Type /Font ${font} >>`,
    ...texts.flatMap((text, index) => {
      const content = `BT /F1 1 Tf 10 700 Td (${text}) Tj ET`;

      return [
        `<< /Type /Page /Parent 2 0 R /MediaBox [0 0 612 792] /Annots [${annotations}] /Contents ${5 + 2 * index} 0 R /Resources << /Font << /F1 3 0 R >> >> >>`,
        `<< /Length ${content.length} >>\nstream\n${content}\nendstream`,
      ];
    }),
  ];

  let file = '%PDF-1.4\n';
  let table = `xref\n0 ${objects.length + 1}\n0000000000 65535 f \n`;

  for (const [index, object] of objects.entries()) {
    table += `${String(file.length).padStart(10, '0')} 00000 n \n`;
    file += `${index + 1} 0 obj\n${object}\nendobj\n`;
  }

  const trailer = `<< /Size ${objects.length + 1} /Root 1 0 R ${isEncrypted ? ENCRYPTION : ''} >>`;

  return Buffer.from(`${file}${table}trailer\n${trailer}\nstartxref\n${file.length}\n%%EOF\n`);
}

function uint32(value: number) {
  const bytes = Buffer.alloc(4);
  bytes.writeUInt32BE(value);

  return bytes;
}

function chunk(type: string, data: Buffer) {
  const body = Buffer.concat([Buffer.from(type), data]);

  return Buffer.concat([uint32(data.length), body, uint32(crc32(body))]);
}

/** A grey PNG that is black, is noise, or has only a header that claims this size. */
export function png(width: number, height: number, fill: 'black' | 'noise' | 'nothing' = 'black') {
  const length = fill === 'nothing' ? 0 : (width + 1) * height;
  const rows = fill === 'noise' ? randomBytes(length) : Buffer.alloc(length);
  for (let start = 0; start < length; start += width + 1) rows[start] = 0;

  return Buffer.concat([
    Buffer.from('89504e470d0a1a0a', 'hex'),
    chunk('IHDR', Buffer.concat([uint32(width), uint32(height), Buffer.of(8, 0, 0, 0, 0)])),
    chunk('IDAT', deflateSync(rows, { level: 1 })),
    chunk('IEND', Buffer.alloc(0)),
  ]);
}

export const imageOf = (bytes: Uint8Array, mimeType = 'image/png') => ({
  mimeType,
  data: Buffer.from(bytes).toString('base64'),
});

export const codeCell = (source: string, ...outputs: object[]) => ({
  cell_type: 'code',
  metadata: {},
  outputs,
  source: source.match(/.*\n|.+/g) ?? [],
});

export const printed = (text: string) => ({ output_type: 'stream', name: 'stdout', text: [text] });

export const plot = (bytes: number) => ({
  output_type: 'display_data',
  data: { 'image/png': 'A'.repeat(bytes), 'text/plain': ['<Figure>'] },
});

/** Laid out as Jupyter saves it. */
export const notebook = (...cells: object[]) =>
  `${JSON.stringify({ cells, metadata: { language: 'python' }, nbformat: 4 }, null, 1)}\n`;
