import { createBerth } from 'berth-acp';

const berth = createBerth();
const session = await berth.open({ cwd: '.' });

for await (const event of session.prompt('read package.json')) {
  if (event.type === 'text') process.stdout.write(event.text);
}

await berth.close();
