import { closeSync, openSync, readFileSync } from 'node:fs';
import { createRequire, isBuiltin } from 'node:module';
import { join } from 'node:path';
import { Script } from 'node:vm';
import { BytecodeCache } from '../adapters/local/bytecode-cache.js';
import { homeOf } from '../adapters/local/config/home.js';
import { messageOf } from '../domain/base/failure.js';

export interface Invocation {
  readonly args: string[];
  readonly version: string;
  /** Present while no stored bytecode fits. Stores that of all that has run so far. */
  readonly saveBytecode?: () => Promise<void>;
}

type Require = (name: string) => unknown;
type ModuleBody = (module: object, require: Require, filename: string) => void;

function isModuleBody(value: unknown): value is ModuleBody {
  return typeof value === 'function';
}

/**
 * Packages are loaded at their first use, perhaps during an upgrade or with no descriptor free.
 * Node would then remember for good that a package.json is missing, so it is not asked.
 */
function requireFor(filename: string): Require {
  const require = createRequire(filename);
  const loaded = new Map<string, unknown>();

  return (name): unknown => {
    if (isBuiltin(name)) return require(name);
    if (loaded.has(name)) return loaded.get(name);

    try {
      closeSync(openSync(filename, 'r'));
    } catch (error) {
      throw new Error(
        `Berth cannot read its own files, as during an upgrade: ${messageOf(error)}. Try again, and restart Berth if this lasts.`,
        { cause: error },
      );
    }

    loaded.set(name, require(name));

    return loaded.get(name);
  };
}

/**
 * Runs the bundled program from its stored bytecode, which saves about a third of the start. Node
 * 20 has no such cache, and that of later versions leaves out what is compiled at first use.
 */
export function runBundle(folder: string, buildId: string, invocation: Invocation): Promise<void> {
  const filename = join(folder, 'program.js');
  const cache = new BytecodeCache(homeOf(process.env), join(folder, 'program.bytecode'), buildId);

  // In the other order, the allocator keeps the bytecode's 2 MiB. The build makes the source ASCII.
  const cachedData = cache.read();
  const source = readFileSync(filename, 'latin1');

  const script = new Script(source, { filename, cachedData });
  const body: unknown = script.runInThisContext();
  const module: { exports?: { main(invocation: Invocation): Promise<void> } } = {};

  if (isModuleBody(body)) body(module, requireFor(filename), filename);
  if (!module.exports) throw new Error(`${filename} is damaged. Install Berth again.`);

  const fits = script.cachedDataRejected === false;
  const saveBytecode = fits
    ? undefined
    : (): Promise<void> => cache.write(script.createCachedData());

  return module.exports.main({ ...invocation, saveBytecode });
}
