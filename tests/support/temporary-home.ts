import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { afterEach, beforeEach } from '@jest/globals';

/** A fresh folder for each test of the file, with a place for Berth's home that is not made yet. */
export function useTemporaryHome() {
  const place = {
    root: '',
    home: '',
    path: (...names: string[]) => join(place.home, ...names),
    environment: (more: Record<string, string> = {}) => ({ HOME: place.root, ...more }),

    write(name: string, content: string | Buffer | object) {
      const isRaw = typeof content === 'string' || Buffer.isBuffer(content);

      mkdirSync(dirname(place.path(name)), { recursive: true });
      writeFileSync(place.path(name), isRaw ? content : JSON.stringify(content, null, 2));
    },
  };

  beforeEach(() => {
    place.root = realpathSync(mkdtempSync(join(tmpdir(), 'berth-')));
    place.home = join(place.root, '.berth');
  });

  afterEach(() => rmSync(place.root, { recursive: true, force: true }));

  return place;
}
