export const TERMINAL_LIMITS = {
  /** How long a command runs unless it names a timeout. */
  commandSeconds: 120,
};
