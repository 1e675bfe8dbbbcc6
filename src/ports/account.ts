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

  /** Makes `builtin/offline` the model of this client's new sessions. */
  useOffline(): Promise<void>;

  /** Removes the stored keys. */
  logout(): Promise<void>;
}
