/** A map that holds only the entries that were set last, so that a session's age costs nothing. */
export class Recent<Value> extends Map<string, Value> {
  constructor(private readonly capacity = 1024) {
    super();
  }

  override set(key: string, value: Value): this {
    this.delete(key);

    for (const oldest of this.keys()) {
      if (this.size < this.capacity) break;

      this.delete(oldest);
    }

    return super.set(key, value);
  }
}
