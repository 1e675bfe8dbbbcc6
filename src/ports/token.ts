/** Names a port in a container, and remembers its type for the compiler. */
export type Token<Port> = symbol & { readonly port?: Port };
