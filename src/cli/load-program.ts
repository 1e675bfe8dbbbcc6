import { readFileSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { Script } from 'node:vm';
import type { main } from './main.js';

export interface Program {
  readonly main: typeof main;

  /** Stores the bytecode of all that has run so far, for later starts. The build calls this. */
  saveBytecode(): void;
}

type ModuleBody = (module: object, require: NodeJS.Require, filename: string) => void;

function isModuleBody(value: unknown): value is ModuleBody {
  return typeof value === 'function';
}

function readIfPresent(path: string): Buffer | undefined {
  try {
    return readFileSync(path);
  } catch {
    return undefined;
  }
}

/**
 * Loads the bundled program with the bytecode that the build left beside it, which saves about a
 * third of the start. Node 20 has no such cache of its own. Another version of Node rejects the
 * bytecode and compiles as usual.
 */
export function loadProgram(folder: string): Program {
  const filename = join(folder, 'program.js');
  const bytecodeFile = join(folder, 'program.bytecode');

  const source = `(function (module, require, __filename) {${readFileSync(filename, 'utf8')}\n})`;
  const script = new Script(source, { filename, cachedData: readIfPresent(bytecodeFile) });
  const body: unknown = script.runInThisContext();
  const module: { exports?: Pick<Program, 'main'> } = {};

  if (isModuleBody(body)) body(module, createRequire(filename), filename);
  if (!module.exports) throw new Error(`${filename} is damaged. Install Berth again.`);

  return {
    main: module.exports.main,
    saveBytecode: () => writeFileSync(bytecodeFile, script.createCachedData()),
  };
}
