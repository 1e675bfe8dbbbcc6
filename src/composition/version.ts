/** Set by the build. */
declare const BERTH_VERSION: string | undefined;

export const VERSION = typeof BERTH_VERSION === 'string' ? BERTH_VERSION : '0.0.0';
