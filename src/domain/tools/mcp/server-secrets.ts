import type { McpServer } from '../../../ports/configuration.js';
import { Redactor } from '../../base/text/redactor.js';
import { isSecretName } from '../../permissions/secrets.js';
import { isAbsolute } from '../../workspace/paths.js';

/** Shorter values, such as `1` or `on`, occur in any text. */
const SHORTEST = { inErrors: 4, credential: 8, setting: 12 };

export interface ServerSecrets {
  /** For causes of failure and error output, which can spare any value. */
  readonly errors: Redactor;
  /** For tools and results, which would be useless without paths and everyday words. */
  readonly content: Redactor;
}

/** Keeps the values of a server's `env` or headers out of what it says. */
export function secretsOf(server: McpServer): ServerSecrets {
  const settings = Object.entries(
    server.transport === 'stdio' ? server.env : server.headers,
  ).flatMap(([name, value]) => {
    // A server repeats a token without its scheme, and a key of several lines line by line.
    const forms = [
      value,
      value.replace(/^(?:bearer|basic|token)\s+/i, ''),
      ...value.split(/\r?\n/),
    ];

    return forms.map((form) => ({ name, value: form.trim() }));
  });

  const telling = settings.filter(
    ({ name, value }) =>
      isSecretName(name) || (value.length >= SHORTEST.setting && !isAbsolute(value)),
  );

  return {
    errors: new Redactor(
      settings.map(({ value }) => value),
      SHORTEST.inErrors,
    ),
    content: new Redactor(
      telling.map(({ value }) => value),
      SHORTEST.credential,
    ),
  };
}
