import type { Command } from 'commander';

const SERVER = 'its name in config.json, or the address of one that only your editor knows';

export function addMcpCommands(program: Command): void {
  const mcp = program.command('mcp').description('Sign in to MCP servers, and out of them');

  mcp
    .command('login')
    .description('Sign in to a server with OAuth')
    .argument('<server>', SERVER)
    .action(async (name: string) => (await import('./setup/mcp-login.js')).login(name));

  mcp
    .command('logout')
    .description("Remove a server's stored tokens")
    .argument('<server>', SERVER)
    .action(async (name: string) => (await import('./setup/mcp-login.js')).logout(name));
}
