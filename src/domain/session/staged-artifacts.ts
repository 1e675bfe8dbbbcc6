import type { IdPort } from '../../ports/ids.js';
import type { ContentPart, PromptPart } from '../base/events/messages.js';
import { Failure } from '../base/failure.js';
import type { Limits } from '../base/limits.js';
import { approximateSize } from '../base/text/size.js';

/** Linked files that one client has uploaded. They are stored with the prompt that names them. */
export class StagedArtifacts {
  private readonly staged = new Map<string, ContentPart>();
  private size = 0;

  constructor(
    private readonly ids: IdPort,
    private readonly limits: Limits,
  ) {}

  add(content: ContentPart): string {
    const limit = this.limits.stagedArtifactBytes;
    const size = this.size + approximateSize(content);

    if (size > limit) {
      this.drop();
      throw new Failure(
        'invalid_input',
        `The linked files exceed ${limit} bytes in all. Link fewer.`,
      );
    }

    const id = this.ids.next('artifact');

    this.staged.set(id, content);
    this.size = size;

    return id;
  }

  /** The parts with their artifacts' content in place. */
  claim(parts: readonly PromptPart[]): PromptPart[] {
    return parts.map((part) => {
      if (part.type !== 'link' || part.artifactId === undefined) return part;

      const content = this.staged.get(part.artifactId);
      if (!content) {
        throw new Failure(
          'invalid_input',
          `The upload of ${part.uri} is gone. Send the prompt again.`,
        );
      }

      this.staged.delete(part.artifactId);
      this.size -= approximateSize(content);

      return { ...part, content };
    });
  }

  drop(): void {
    this.staged.clear();
    this.size = 0;
  }
}
