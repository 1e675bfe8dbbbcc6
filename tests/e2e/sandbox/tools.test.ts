import { chmodSync, mkdirSync, readdirSync, symlinkSync } from 'node:fs';
import { expect, test } from '@jest/globals';
import { answering, describeSandbox, run } from '../../support/sandbox.js';
import { useTrial } from '../../support/trial.js';

const trial = useTrial();

const open = (env = {}) => trial.open({ mode: 'auto', ...answering('reject_once'), env });
const CRATES = 'registry/cache/one';

describeSandbox('tools in the sandbox', () => {
  test("the own caches read through to the user's, which stay as they are", async () => {
    trial.file(`../.cargo/${CRATES}/a.crate`, 'a\n');
    trial.file('../.cargo/credentials.toml', 'token = "dummy"\n');
    trial.file('../.cache/ms-playwright/chromium-1/chrome', 'browser\n');
    trial.file('../.local/share/pnpm/store/old', '');
    mkdirSync(trial.path('../elsewhere'));

    const chat = await open();
    const first = await chat.turn([
      run(`cd $CARGO_HOME/${CRATES}; echo b >> b.crate; cat *; ls $CARGO_HOME`),
      run('cat $XDG_CACHE_HOME/ms-playwright/*/chrome'),
      run('cd ~/.local/share/pnpm && touch store/new && ls $PNPM_HOME/store'),
      run(`ln -s ${trial.path('../elsewhere')} $CARGO_HOME/git`),
    ]);

    trial.file(`../.cargo/${CRATES}/c.crate`, 'c\n');
    trial.file('../.cargo/git/db/one/HEAD', '');

    const second = await chat.turn([run(`cat $CARGO_HOME/${CRATES}/*`)]);

    expect([...first.results, ...second.results]).toEqual(
      ['a\nb\nregistry\n', 'browser\n', 'new\n\n', '(no output)', 'a\nb\nc\n'].map((text) =>
        expect.stringContaining(text),
      ),
    );
    expect(readdirSync(trial.path(`../.cargo/${CRATES}`))).toEqual(['a.crate', 'c.crate']);
    expect(readdirSync(trial.path('../.local/share/pnpm/store'))).toEqual(['old']);
    expect(readdirSync(trial.path('../elsewhere'))).toEqual([]);
  });

  test("a program linked into the user's home runs, and a link in the project shows nothing", async () => {
    const [tool, other] = ['../.cache/tool/bin/tool', '../.cache/other/notes'];

    chmodSync(trial.file(tool, '#!/bin/sh\necho tool\n'), 0o755);
    trial.file(other, 'private\n');
    // Too large to be shown unasked.
    for (let n = 0; n < 160; n += 1) mkdirSync(trial.path(`../.cache/${n}`));
    mkdirSync(trial.path('../bin'));
    symlinkSync(trial.path(tool), trial.path('../bin/tool'));
    symlinkSync(trial.path('../.cache/other'), trial.path('venv'));

    const chat = await open({ VIRTUAL_ENV: trial.path('venv') });
    const { results } = await chat.turn([run('~/bin/tool; cat venv/notes')]);

    expect(results[0]).toMatch(/^tool\ncat: .*No such file/);
  });
});
