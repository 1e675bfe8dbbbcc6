import * as fs from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, test } from '@jest/globals';
import { toolchainsOf } from '../../../../src/adapters/local/sandbox/toolchains.js';

const userHome = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), 'berth-')));
const at = (path: string) => join(userHome, path);

afterAll(() => fs.rmSync(userHome, { recursive: true }));

test("the user's skills are shown, also where they link to, but no other link's target", () => {
  for (const folder of ['.claude/skills/each', 'dotfiles/whole', 'dotfiles/each', 'diary']) {
    fs.mkdirSync(at(folder), { recursive: true });
  }

  fs.writeFileSync(at('dotfiles/whole/SKILL.md'), '');
  fs.writeFileSync(at('dotfiles/each/SKILL.md'), '');
  fs.symlinkSync(at('dotfiles/whole'), at('.claude/skills/whole'));
  fs.symlinkSync(at('dotfiles/each/SKILL.md'), at('.claude/skills/each/SKILL.md'));
  fs.symlinkSync(at('diary'), at('.claude/skills/diary'));

  const shown = toolchainsOf({}, { userHome, home: at('.berth'), claudeHome: at('.claude') }, []);

  expect(shown).toEqual(
    expect.arrayContaining(
      ['.claude/skills', '.berth/skills', 'dotfiles/whole', 'dotfiles/each'].map(at),
    ),
  );
  expect(shown.filter((path) => path.endsWith('diary'))).toEqual([]);
});
