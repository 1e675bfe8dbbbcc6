import { SignInFile } from '../adapters/local/config/sign-in-files.js';
import type { AuthorizerOptions } from '../adapters/mcp/authorizer.js';
import type { Redactor } from '../domain/base/text/redactor.js';
import type { Environment } from '../ports/configuration.js';

/** What reaching a remote MCP server takes from this machine: its network and the user's sign-ins. */
export function remoteMcp(
  home: string,
  environment: Environment,
  redactor: Redactor,
): Pick<AuthorizerOptions, 'http' | 'signInFile'> {
  return {
    async http(url) {
      const { streamingAccess } = await import('../adapters/local/web/dispatcher.js');

      return streamingAccess(url, environment);
    },

    signInFile: (name) => new SignInFile(home, name, (secrets) => redactor.add(secrets)),
  };
}
