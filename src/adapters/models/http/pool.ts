/** Idle connections close before a router is likely to drop them unnoticed. */
export const POOL_OPTIONS = { keepAlive: true, noDelay: true, timeout: 60_000 };
