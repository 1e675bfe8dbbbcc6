import 'reflect-metadata/lite';
import { Container, ContainerModule, type Newable, type ResolutionContext } from 'inversify';
import { runAll, type Step } from '../domain/base/async.js';
import type { Token } from '../ports/token.js';

/** A class names its one instance, and a token anything else. */
type Key<T> = Token<T> | Newable<T>;

export type Get = <T>(key: Key<T>) => T;

/** The two kinds of binding. Each is made once, when it is first needed. */
interface Binder {
  /** A class, with the key of each dependency that its constructor takes. */
  readonly part: <Needs extends object>(
    type: new (needs: Needs) => object,
    keys: { readonly [Name in keyof Needs]-?: Key<NoInfer<Needs[Name]>> },
  ) => void;

  readonly value: <T>(key: Key<T>, make: (get: Get) => NoInfer<T>) => void;
}

export function token<T>(name: string): Token<T> {
  return Symbol(name);
}

/** Inversify does not know what a symbol stands for. This has the compiler check it. */
export function getterOf(source: Pick<ResolutionContext, 'get'>): Get {
  return <T>(key: Key<T>) => source.get<T>(key);
}

export function bindings(define: (binder: Binder) => void): ContainerModule {
  return new ContainerModule(({ bind }) => {
    const value: Binder['value'] = (key, make) =>
      void bind(key).toDynamicValue((context) => make(getterOf(context)));

    const part: Binder['part'] = (type, keys) =>
      value<unknown>(type, (get): unknown => {
        const needs = Object.entries<Key<unknown>>(keys).map(([name, key]) => [name, get(key)]);

        return Reflect.construct(type, [Object.fromEntries(needs)]);
      });

    define({ part, value });
  });
}

export function createContainer(
  modules: readonly ContainerModule[],
  parent?: Container,
): Container {
  const container = new Container({ parent, defaultScope: 'Singleton' });

  container.load(...modules);

  return container;
}

/** Undoes things in the reverse order of their making, which the container alone would not. */
export class Disposer {
  private readonly steps: Step[] = [];
  private disposal: Promise<void> | undefined;

  add(step: Step): void {
    this.steps.push(step);
  }

  own<Resource extends { dispose(): unknown }>(resource: Resource): Resource {
    this.add(() => resource.dispose());

    return resource;
  }

  /** Runs once, goes on through errors and reports the first. */
  dispose(): Promise<void> {
    return (this.disposal ??= runAll(this.steps.toReversed()));
  }
}
