// The client that MCP's conformance suite tests: an editor, a user and a model around the built Berth.
import type { Json } from '../support/editor.js';
import { call, Trial } from '../support/trial.js';

/** A user gives up after so many sign-ins that did not help. */
const MOST_SIGN_INS = 3;

const ARGUMENTS: Record<string, object> = { mcp__suite__add_numbers: { a: 2, b: 3 } };

/** What the maker of the scenario's server would tell users to put in its entry. */
function oauthSettings() {
  const given = JSON.parse(process.env.MCP_CONFORMANCE_CONTEXT ?? '{}');

  if (process.env.MCP_CONFORMANCE_SCENARIO === 'auth/basic-cimd') {
    return { clientId: 'https://conformance-test.local/client-metadata.json' };
  }

  return given.client_id && { clientId: given.client_id, clientSecret: given.client_secret };
}

/** Follows a link as a browser would, and accepts a form without filling anything in. */
async function answer({ mode, url }: Json) {
  if (mode === 'url') await fetch(url);

  return { action: 'accept', ...(mode === 'form' && { content: {} }) };
}

const trial = new Trial();

await trial.start();

try {
  trial.configure({ mcpServers: { suite: { url: process.argv.at(-1), oauth: oauthSettings() } } });

  const chat = await trial.open({
    capabilities: { elicitation: { form: {}, url: {} } },
    handlers: { 'elicitation/create': answer },
  });

  for (let signIns = 0; ; signIns += 1) {
    const { text, requests } = await chat.turn();
    const tools = requests[0].toolNames.filter((name) => name.startsWith('mcp__'));
    const { results } = await chat.turn(tools.map((name) => call(name, ARGUMENTS[name] ?? {})));
    const seen = [text, ...results].join('\n');

    console.log(seen);
    if (!seen.includes('/mcp login suite') || signIns === MOST_SIGN_INS) break;

    const login = await chat.turn([], '/mcp login suite');

    console.log(login.text);
    if (!login.text.includes('Signed in')) break;
  }
} finally {
  await trial.stop();
}
