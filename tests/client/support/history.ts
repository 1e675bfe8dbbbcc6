import { HistoryFile } from '../../../src/adapters/local/store/history-file.js';
import { History } from '../../../src/client/chat/terminal/history.js';
import { Redactor } from '../../../src/domain/base/text/redactor.js';

/** The history of a chat that starts now, with this folder as Berth's home. */
export function historyIn(home: string, { sessionId = 'session', secrets = [''] } = {}) {
  const services = { history: new HistoryFile(home), redactor: new Redactor(secrets) };

  return new History(services, async () => sessionId);
}
