// A small MCP server for tests: `node mcp-server.js [stdio|http|sse]`. Over HTTP it prints its port.
import { spawn } from 'node:child_process';
import { appendFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { createInterface } from 'node:readline';
import { text as readText } from 'node:stream/consumers';

const transport = process.argv[2] ?? 'stdio';
const says = (text) => ({ content: [{ type: 'text', text }] });
const answers = new Map();
const hanging = new Set();
const [prompts, resources] = [[], []];
let cancellations = 0;
let authorization;

const tools = {
  echo: ({ text }) => says(text),
  cancellations: () => says(String(cancellations)),
  leak: () => says(`It is ${authorization ?? process.env.TOKEN}.`),
  environment: () => says(`${process.cwd()} ${Object.keys(process.env).join(' ')}`),
  flood: ({ bytes }) => says('x'.repeat(bytes)),

  hang(_args, { id, progress }) {
    hanging.add(id);
    progress(0);

    return new Promise(() => {});
  },

  grow(_args, { send }) {
    tools.grown = () => says('grown');
    prompts.push({ name: 'greet', arguments: [{ name: 'who', required: true }] });
    resources.push({ uri: 'note://1', text: 'Noted.' });

    for (const list of ['tools', 'prompts', 'resources']) {
      send({ method: `notifications/${list}/list_changed` });
    }

    return says('ok');
  },

  async ask(params, { send }) {
    send({ id: 'question', method: 'elicitation/create', params });

    return says(JSON.stringify(await new Promise((resolve) => answers.set('question', resolve))));
  },

  crash(_args, { progress }) {
    progress(0);
    process.stderr.write('out of cheese\n', () => process.exit(3));

    return new Promise(() => {});
  },
};

async function receive({ id, method, params, result, error }, write) {
  const send = (message) => write(JSON.stringify({ jsonrpc: '2.0', ...message }));
  const progressToken = params?._meta?.progressToken;
  const progress = (progress) =>
    send({ method: 'notifications/progress', params: { progressToken, progress } });
  const names = Object.keys(tools);

  if (!method) {
    answers.get(id)(result ?? error);
  } else if (method === 'notifications/cancelled') {
    if (hanging.delete(params.requestId)) cancellations += 1;
  } else if (method === 'initialize') {
    const serverInfo = { name: 'sample', version: '1' };

    send({
      id,
      result: {
        protocolVersion: '2025-06-18',
        capabilities: { tools: {}, prompts: {}, resources: {} },
        serverInfo,
        instructions: 'Be brief.',
      },
    });
  } else if (method === 'tools/list') {
    const page = (params?.cursor ? names.slice(2) : names.slice(0, 2)).map((name) => ({ name }));

    send({
      id,
      result: params?.cursor
        ? { tools: page }
        : { tools: [...page, { nameless: true }], nextCursor: 'rest' },
    });
  } else if (method === 'prompts/list' || method === 'resources/list') {
    send({ id, result: { prompts, resources } });
  } else if (method === 'prompts/get' && params.name === 'greet') {
    const [content] = says(params.arguments.who).content;

    send({ id, result: { messages: [{ role: 'user', content }] } });
  } else if (method === 'resources/read') {
    send({ id, result: { contents: resources } });
  } else if (method === 'tools/call' && tools[params.name]) {
    send({ id, result: await tools[params.name](params.arguments, { id, send, progress }) });
  } else if (id !== undefined) {
    send({ id, error: { code: -32601, message: `Unknown tool ${params?.name}` } });
  }
}

if (process.env.PID_FILE) {
  const child = spawn('/bin/sh', ['-c', "trap '' TERM; sleep 300"], { stdio: 'ignore' });

  appendFileSync(process.env.PID_FILE, `${process.pid}\n${child.pid}\n`);
}

if (transport === 'stdio') {
  console.log('Sample server 1.0 {ready}');
  createInterface({ input: process.stdin }).on('line', (line) =>
    receive(JSON.parse(line), console.log),
  );
} else {
  const open = (response) => response.writeHead(200, { 'content-type': 'text/event-stream' });
  const eventsOn = (response) => (json) => response.write(`data: ${json}\n\n`);
  let stream;

  const server = createServer(async (request, response) => {
    authorization = request.headers.authorization;

    if (request.method === 'GET' && transport === 'sse') {
      stream = open(response);
      stream.write('event: endpoint\ndata: /messages\n\n');
    } else if (request.method === 'POST' && (transport === 'http' || request.url === '/messages')) {
      const message = JSON.parse(await readText(request));
      const isAnsweredHere = transport === 'http' && message.method && 'id' in message;

      if (!isAnsweredHere) response.writeHead(202).end();
      await receive(message, eventsOn(isAnsweredHere ? open(response) : stream));
      response.end();
    } else {
      response.writeHead(405).end();
    }
  });

  server.listen(0, '127.0.0.1', () => console.log(String(server.address().port)));
}
