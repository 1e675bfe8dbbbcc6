import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, relative } from 'node:path';
import { afterEach, beforeEach } from '@jest/globals';
import {
  GitCheckpoints,
  type GitCheckpointsOptions,
} from '../../src/adapters/local/checkpoints/git-checkpoints.js';
import { FakeClock } from '../../src/adapters/memory/fake-clock.js';
import type { FileVersion } from '../../src/domain/base/events/file-change.js';
import { DEFAULT_LIMITS } from '../../src/domain/base/limits.js';
import { isSecretFile } from '../../src/domain/permissions/secrets.js';
import type { CheckpointPort } from '../../src/ports/checkpoints.js';

export const SECRET = 'dummy-secret-value';

/** A folder, and the checkpoints of the sessions that work in it. */
export interface Machine {
  readonly root: string;
  write(name: string, content: string | Uint8Array): unknown;
  remove(name: string): void;
  open(sessionId?: string): CheckpointPort;
}

class Project implements Machine {
  folder = '';
  options: Partial<GitCheckpointsOptions> = {};

  private readonly ports = new Map<string, CheckpointPort>();

  get root(): string {
    return join(this.folder, 'project');
  }

  get home(): string {
    return this.options.home ?? join(this.folder, 'berth');
  }

  get environment() {
    return { PATH: process.env.PATH, HOME: join(this.folder, 'user'), GIT_CONFIG_NOSYSTEM: '1' };
  }

  write(name: string, content: string | Uint8Array): void {
    mkdirSync(dirname(join(this.root, name)), { recursive: true });
    writeFileSync(join(this.root, name), content);
  }

  remove(name: string): void {
    rmSync(join(this.root, name));
  }

  sh(line: string): string {
    const options = { cwd: this.root, env: this.environment, encoding: 'utf8' } as const;

    return execFileSync('bash', ['-ec', line], { ...options, stdio: 'pipe' });
  }

  open(sessionId = 'one'): CheckpointPort {
    const port =
      this.ports.get(sessionId) ??
      new GitCheckpoints({
        home: this.home,
        userHome: this.environment.HOME,
        sessionId,
        cwd: this.root,
        environment: this.environment,
        limits: DEFAULT_LIMITS,
        clock: new FakeClock(),
        ...this.options,
      });

    this.ports.set(sessionId, port);

    return port;
  }

  async closeAll(): Promise<void> {
    const ports = [...this.ports.values()];

    this.ports.clear();
    for (const port of ports) await port.dispose();
  }
}

/** A new empty project for each test, beside a home of the user's and one of Berth's. */
export function useProject(): Project {
  const project = new Project();

  beforeEach(() => {
    project.folder = realpathSync(mkdtempSync(join(tmpdir(), 'berth-checkpoints-')));
    project.options = {};
    mkdirSync(project.root);
    project.write('../user/.gitconfig', '[user]\nname = A\nemail = a@example.com\n');
  });

  // Git may still be writing, if the test has failed.
  const remove = () => rmSync(project.folder, { recursive: true, force: true, maxRetries: 3 });

  afterEach(() => project.closeAll().finally(remove));

  return project;
}

/** Does the work between two checkpoints. Contents come as Latin-1, and paths from the root. */
export async function watch(
  machine: Machine,
  work: () => unknown,
  { roots = [machine.root], sessionId = 'one' } = {},
) {
  const { signal } = new AbortController();
  const port = machine.open(sessionId);
  const holdsSecret = (text: string) => text.includes(SECRET);
  const checkpoint = await port.take({ roots, isPrivate: isSecretFile, holdsSecret }, signal);

  await work();

  const found = await checkpoint.advance([]);
  await checkpoint.close();

  const changes: Record<string, (string | null | undefined)[]> = {};

  const textOf = async (version: FileVersion | null) => {
    const content = version && (await port.contentOf(version, signal));

    return content && Buffer.from(content).toString('latin1');
  };

  for (const { path, before, after } of found.changes) {
    changes[relative(machine.root, path)] = [await textOf(before), await textOf(after)];
  }

  const uncovered = Object.fromEntries(
    found.uncovered.map(({ path, reason }) => [path ? relative(machine.root, path) : '', reason]),
  );
  const seen = { changes, uncovered, gaps: found.gaps.map(({ reason }) => reason) };

  // Left out of comparisons.
  return Object.defineProperty(seen, 'found', { value: found }) as typeof seen & {
    found: typeof found;
  };
}
