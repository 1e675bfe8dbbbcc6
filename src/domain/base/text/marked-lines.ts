/** Every line of the text behind `mark`, as one side of a diff that was not worked out. */
export function markedLines(mark: string, text: string): string[] {
  if (text === '') return [];

  const lines = text.replace(/\n$/, '').split('\n');

  return lines.map((line) => mark + line);
}
