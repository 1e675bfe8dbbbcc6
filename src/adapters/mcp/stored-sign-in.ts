import { createHash } from 'node:crypto';
import type { OAuthTokens } from '@modelcontextprotocol/client';
import * as z from 'zod';
import { messageOf } from '../../domain/base/failure.js';
import { parseJson } from '../../domain/base/text/json.js';
import { checkedUrl, type RemoteServer } from './http.js';

/** A private file that several processes share. Every token that passes through it gets masked. */
export interface SignInFile {
  readonly path: string;

  read(): Promise<string | undefined>;

  /** Only within `hold`. */
  write(text: string): Promise<void>;

  /** Resolves to whether it was there. */
  remove(): Promise<boolean>;

  /** Does the work while no one else changes the file. */
  hold<T>(work: () => Promise<T>): Promise<T>;
}

/** A header could not carry anything else, and the error would quote it. */
const Token = z.string().regex(/^[ -~]+$/);

const SignIn = z.looseObject({
  /** New with each sign-in, and the same after a renewal. */
  id: z.string(),
  /** For whoever looks at the file. The rest of the address may hold a key. */
  origin: z.string(),
  authorizationServer: z.url(),
  /** Absent if that server has no metadata. */
  issuer: z.string().optional(),
  resourceMetadata: z.url().optional(),
  resource: z.string().optional(),
  clientId: z.string(),
  clientSecret: z.string().optional(),
  clientAuthMethod: z.string().optional(),
  accessToken: Token,
  refreshToken: z.string().optional(),
  renewAt: z.number().optional(),
  scope: z.string().optional(),
  /** What the server has since asked for, and the next sign-in is to request. */
  wantedScope: z.string().optional(),
});
export type SignIn = z.infer<typeof SignIn>;

/** A token is renewed when this share of its life has passed. */
const RENEW_AFTER = 0.9;

export function tokenFields(
  { access_token, refresh_token, expires_in }: OAuthTokens,
  now: number,
): Pick<SignIn, 'accessToken' | 'refreshToken' | 'renewAt'> {
  if (!Token.safeParse(access_token).success) {
    throw new Error('Its authorization server gave a token that cannot be sent in a header');
  }

  return {
    accessToken: access_token,
    refreshToken: refresh_token,
    renewAt: expires_in ? now + expires_in * 1000 * RENEW_AFTER : undefined,
  };
}

/** The sign-in to one address, whatever its entry is called. */
export class StoredSignIn {
  readonly file: SignInFile;
  /** Why the latest reading found none, although there is a file. */
  damage: string | undefined;

  constructor(server: RemoteServer, fileOf: (name: string) => SignInFile) {
    const { origin, pathname, search } = checkedUrl(server);
    const address = origin + pathname.replace(/\/$/, '') + search;

    // A project's entry does not get what the user signed in to with their own.
    const owner = server.source?.owner === 'project' ? 'project ' : '';

    this.file = fileOf(
      createHash('sha256')
        .update(owner + address)
        .digest('hex'),
    );
  }

  async read(): Promise<SignIn | undefined> {
    try {
      const text = await this.file.read();
      const signIn = SignIn.safeParse(parseJson(text ?? '')).data;

      this.damage = text === undefined || signIn ? undefined : `${this.file.path} is damaged.`;

      return signIn;
    } catch (error) {
      this.damage = messageOf(error);

      return undefined;
    }
  }

  replace(signIn: SignIn): Promise<void> {
    return this.file.hold(() => this.write(signIn));
  }

  /** Changes the sign-in as it stands once no one else can. Without one, nothing happens. */
  update(change: (signIn: SignIn) => SignIn | Promise<SignIn>): Promise<SignIn | undefined> {
    return this.file.hold(async () => {
      const before = await this.read();
      const after = before && (await change(before));

      if (after && after !== before) await this.write(after);

      return after;
    });
  }

  private write(signIn: SignIn): Promise<void> {
    return this.file.write(`${JSON.stringify(signIn, null, 2)}\n`);
  }
}
