import type { ScriptedReply } from '../../src/adapters/memory/scripted-model.js';
import type { Limits } from '../../src/domain/base/limits.js';
import { calls, createCore, PROJECT } from './core.js';

export const read = (path: string, rest = {}) => calls('read_file', { path, ...rest });
export const write = (path: string, content: string) => calls('write_file', { path, content });
export const edit = (path: string, old_text: string, new_text: string, replace_all = false) =>
  calls('edit_file', { path, old_text, new_text, replace_all });

/** A whole session in `yolo` over these files, in which a test plays the model. */
export async function fileSession(
  files: Record<string, string>,
  { limits = {} as Partial<Limits>, secrets = [] as string[] } = {},
) {
  const core = createCore(limits);
  const save = (name: string, text: string) => core.tree.addFile(`${PROJECT}/${name}`, text);

  for (const [name, text] of Object.entries(files)) save(name, text);
  core.redactor.add(secrets);

  const session = {
    core,
    save,
    watcher: await core.open(),
    content: (name: string) => core.tree.content(`${PROJECT}/${name}`),

    /** Runs a turn with one reply a step. Resolves to the text of the last call's result. */
    async turn(...steps: ScriptedReply[]) {
      core.model.script = [...steps, 'Done.'];
      await session.watcher.prompt('Go on.');

      const [part] = session.watcher.all('tool_finished').at(-1)?.content ?? [];

      return part?.type === 'text' ? part.text : '';
    },

    async restart() {
      core.crash();
      session.watcher = await core.load(session.watcher);
    },
  };

  await session.watcher.handle.configure('mode', 'yolo');

  return session;
}
