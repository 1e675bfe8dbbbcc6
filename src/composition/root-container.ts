import type { ContainerModule } from 'inversify';
import { RequestChecker } from '../domain/runtime/opening.js';
import { type RuntimeDependencies, Runtime } from '../domain/runtime/runtime.js';
import { ClockPort } from '../ports/clock.js';
import { GrantStorePort } from '../ports/grant-store.js';
import { IdPort } from '../ports/ids.js';
import { LocalDiskPort } from '../ports/local-disk.js';
import { LoggerPort } from '../ports/logger.js';
import type { Adapters } from './adapters.js';
import { createContainer, bindings } from './container.js';
import { createSessionScope } from './session-container.js';

/**
 * A runtime over these adapters. Each session gets a child of its container, into which
 * `overrides` are loaded last, so that they can rebind any of its parts.
 */
export function createRuntime(
  adapters: Adapters,
  unattendedWork: RuntimeDependencies['unattendedWork'] = 'abort',
  ...overrides: ContainerModule[]
): Runtime {
  const { clock, ids, logger, store, disk, redactor, limits } = adapters;
  const { configurations, modelsFor, isWindows, hasRemoteFiles } = adapters;

  const root = createContainer([
    bindings(({ value }) => {
      value(ClockPort, () => clock);
      value(IdPort, () => ids);
      value(LoggerPort, () => logger);
      value(LocalDiskPort, () => disk);
      value(GrantStorePort, () => adapters.grants);
    }),
  ]);

  return new Runtime({
    clock,
    ids,
    logger,
    store,
    redactor,
    limits,
    unattendedWork,
    places: adapters.places,
    checker: new RequestChecker({
      configurations,
      modelsFor,
      disk,
      redactor,
      isWindows,
      hasRemoteFiles,
    }),
    createScope: (loaded) => createSessionScope(root, adapters, loaded, overrides),
  });
}
