/** Follows the braces of a JSON object that arrives in pieces, looking at each character once. */
export class JsonOutline {
  private depth = 0;
  private place: 'between' | 'string' | 'escape' | 'end' | 'past_end' = 'between';

  /** Whether the outermost brace is closed, and nothing has followed it. */
  get isClosed(): boolean {
    return this.place === 'end';
  }

  push(text: string): void {
    for (const character of text) this.step(character);
  }

  private step(character: string): void {
    switch (this.place) {
      case 'between':
        if (character === '"') this.place = 'string';
        else if (character === '{') this.depth += 1;
        else if (character === '}' && --this.depth <= 0) this.place = 'end';
        break;
      case 'string':
        if (character === '"') this.place = 'between';
        else if (character === '\\') this.place = 'escape';
        break;
      case 'escape':
        this.place = 'string';
        break;
      default:
        if (character.trim()) this.place = 'past_end';
    }
  }
}
