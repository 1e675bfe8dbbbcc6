const FENCE = /^( {0,3})(`{3,}(?=[^`]*$)|~{3,})(.*)$/s;

/** Plain text as one line of Markdown that means nothing else. */
export function escapeMarkdown(text: string): string {
  return text.replace(/\s+/g, ' ').replace(/[\\`*_[\]<>#|~&]/g, '\\$&');
}

export function quote(markdown: string): string {
  return markdown.trimEnd().replace(/^/gm, '> ');
}

/** A message that was cut off inside a code block must not swallow what follows it. */
export function closeFences(markdown: string): string {
  let open: { readonly indent: string; readonly marks: string } | undefined;

  for (const line of markdown.split(/\r?\n/)) {
    const [, indent = '', marks, rest = ''] = FENCE.exec(line) ?? [];
    if (marks === undefined) continue;

    if (!open) open = { indent, marks };
    else if (marks.startsWith(open.marks) && rest.trim() === '') open = undefined;
  }

  return markdown.trimEnd() + (open ? `\n${open.indent}${open.marks}` : '');
}
