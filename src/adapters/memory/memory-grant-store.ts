import { keyOf } from '../../domain/permissions/grant.js';
import type { Grant, GrantStorePort } from '../../ports/grant-store.js';

export class MemoryGrantStore implements GrantStorePort {
  private readonly projects = new Map<string, Map<string, Grant>>();

  list(project: string): Promise<readonly Grant[]> {
    return Promise.resolve([...(this.projects.get(project)?.values() ?? [])]);
  }

  add(project: string, grant: Grant): Promise<void> {
    const grants = this.projects.get(project) ?? new Map<string, Grant>();
    this.projects.set(project, grants.set(keyOf(grant), grant));

    return Promise.resolve();
  }

  remove(project: string, grant: Grant): Promise<void> {
    this.projects.get(project)?.delete(keyOf(grant));

    return Promise.resolve();
  }
}
