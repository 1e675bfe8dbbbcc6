/** What Bedrock puts before a model: a region, if any, and the vendor. */
const BEDROCK_PREFIX = /^(?:[a-z-]+\.)?(?:anthropic|openai|deepseek|xai)\.(?=[a-z])/;

/** Bedrock's revision, Vertex's date, and OpenRouter's variant or Ollama's tag. */
const QUALIFIER = /(?:-v\d+:\d|[@:]).*$|(?<=^claude-.*)-v\d$/;

const SNAPSHOT = /-(?:latest|\d{8}|\d{4}-\d\d-\d\d|00\d|preview-\d\d-\d+)$/;
const VERSION = /\d+(?:[.-]\d\d?(?![\da-z]))?/;

/** The end of a path or an ARN. */
export function lastPartOf(name: string): string {
  return name.slice(name.lastIndexOf('/') + 1).toLowerCase();
}

/** A model's name as its vendor has it, without what a cloud or a gateway puts around it. */
export function bareName(name: string): string {
  const bare = lastPartOf(name).replace(BEDROCK_PREFIX, '').replace(QUALIFIER, '');

  // Azure's deployments often leave out the dot, as in `gpt-41`.
  return bare.replace(/^(gpt-[3-9])(\d)\b/, '$1.$2');
}

/** The ids under which the catalogue may have a model, the closest first. */
export function spellingsOf(name: string): string[] {
  const plain = name.replace(QUALIFIER, '');
  const stem = plain.replace(SNAPSHOT, '');

  return [name, plain, stem, stem.replace(/[.-]0$/, ''), `${stem}-preview`, `${stem}-latest`];
}

/** `claude-opus-5-6` is version 5.6 of the line `claude-opus-#`. Without a version, it is NaN. */
export function releaseOf(name: string): { line: string; version: number } {
  const stem = bareName(name)
    .replace(SNAPSHOT, '')
    .replace(/-preview$/, '');

  return {
    line: stem.replace(VERSION, '#'),
    version: Number(VERSION.exec(stem)?.[0].replace('-', '.')),
  };
}
