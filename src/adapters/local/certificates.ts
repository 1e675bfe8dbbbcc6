import { readFile } from 'node:fs/promises';
import { messageOf } from '../../domain/base/failure.js';
import type { Environment } from '../../ports/configuration.js';
import type { LoggerPort } from '../../ports/logger.js';
import { threadPool } from './thread-pool.js';

/**
 * The authorities to trust besides Node's own. Node reads only its process's variable, and a shared
 * host has each client's. They are read at each use, so that a mended file counts at once.
 */
export async function privateCertificates(
  { NODE_EXTRA_CA_CERTS, SSL_CERT_FILE }: Environment,
  logger?: LoggerPort,
): Promise<string[]> {
  const certificates: string[] = [];

  for (const path of [NODE_EXTRA_CA_CERTS, SSL_CERT_FILE]) {
    try {
      if (path) certificates.push(await threadPool.run(path, () => readFile(path, 'utf8')));
    } catch (error) {
      // A request that needed them fails, and names the variable.
      logger?.log('warn', 'A certificate file could not be read', { cause: messageOf(error) });
    }
  }

  return certificates;
}
