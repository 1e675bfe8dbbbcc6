/** Names a port that a container binds, and remembers its type for the compiler. */
export type Token<Port> = symbol & { readonly port?: Port };
