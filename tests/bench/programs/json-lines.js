const write = (message) => {
  process.stdout.write(`${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`);
};

const notify = (method, params) => write({ method, params });

async function answer({ id, method, params }, methods) {
  if (id === undefined) return;

  if (methods[method]) write({ id, result: await methods[method](params, notify) });
  else write({ id, error: { code: -32601, message: `No ${method} here` } });
}

/** Answers JSON-RPC requests on stdin and stdout. */
export function serve(methods) {
  let rest = '';

  process.stdin.setEncoding('utf8').on('data', (text) => {
    const lines = (rest + text).split('\n');
    rest = lines.pop();

    for (const line of lines) void answer(JSON.parse(line), methods);
  });
}
