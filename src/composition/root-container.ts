import 'reflect-metadata/lite';
import { Container } from 'inversify';
import { Reception } from '../domain/runtime/reception.js';
import { Runtime, type RuntimeDependencies } from '../domain/runtime/runtime.js';
import { ClockPort } from '../ports/clock.js';
import { GrantStorePort } from '../ports/grant-store.js';
import { IdPort } from '../ports/ids.js';
import { LocalDiskPort } from '../ports/local-disk.js';
import type { Adapters } from './adapters.js';
import { createSessionScope } from './session-container.js';

/** A runtime over these adapters. Each session gets a child of its container. */
export function createRuntime(
  adapters: Adapters,
  unattendedWork: RuntimeDependencies['unattendedWork'] = 'abort',
): Runtime {
  const root = new Container({ defaultScope: 'Singleton' });

  root.bind(ClockPort).toConstantValue(adapters.clock);
  root.bind(IdPort).toConstantValue(adapters.ids);
  root.bind(LocalDiskPort).toConstantValue(adapters.disk);
  root.bind(GrantStorePort).toConstantValue(adapters.grants);

  return new Runtime({
    ...adapters,
    unattendedWork,
    reception: new Reception(adapters),
    createScope: (seed) => createSessionScope(root, adapters, seed),
  });
}
