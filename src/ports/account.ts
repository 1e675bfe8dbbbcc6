export interface AccountStatus {
  readonly state: 'authenticated' | 'unauthenticated' | 'not_required' | 'unknown';
  /** The ids of the providers that have a key. */
  readonly providers: readonly string[];
}

/** Sign-in, as one client sees it. */
export interface AccountPort {
  /** Never rejects and changes nothing. */
  status(): Promise<AccountStatus>;

  /** Reads the configuration again. Rejects as `auth_required`, with the steps, if none works. */
  refresh(): Promise<void>;

  /** Gives new sessions `builtin/offline`. If no real model works, it lasts until the set-up changes. */
  useOffline(): Promise<void>;

  /** Removes the stored keys, and the choice of the offline model. */
  logout(): Promise<void>;
}
