import { Redactor } from '../../../domain/base/text/redactor.js';
import type { Environment, ProviderKeys } from '../../../ports/configuration.js';
import { foldCase } from './home.js';

/** A shorter key is one of the words that local servers are given, such as `lm-studio`. */
export const SHORTEST_KEY = 12;

export function withoutKeys(environment: Environment, keys: ProviderKeys): Environment {
  const hidden = new Set(keys.variables.map(foldCase));
  const redactor = new Redactor(keys.values);

  // A key that was copied into another variable is still a key.
  return Object.fromEntries(
    Object.entries(environment).filter(
      ([name, value]) =>
        value !== undefined && !hidden.has(foldCase(name)) && redactor.text(value) === value,
    ),
  );
}
