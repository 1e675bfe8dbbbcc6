import { abortable, withDeadline } from '../../domain/base/async.js';
import { Failure, messageOf } from '../../domain/base/failure.js';
import { KIB } from '../../domain/base/limits.js';
import type { Redactor } from '../../domain/base/text/redactor.js';
import type { ClockPort } from '../../ports/clock.js';
import type { Configuration, Provider } from '../../ports/configuration.js';
import type { ProgramPort } from '../../ports/program.js';

/** Node's and most servers' bound on all headers together. */
const LONGEST_KEY = 16 * KIB;

/** How many pairs of provider and environment have their key kept. */
const MOST_KEPT = 64;

/** These differ between clients that are otherwise the same user with the same accounts. */
const INCIDENTAL = /^(?:BERTH_MODEL|BERTH_FALLBACK|PWD|OLDPWD|SHLVL|_)$/;

interface KeyCommandsOptions {
  readonly clock: ClockPort;
  /** Learns of each key before anything else does. */
  readonly redactor: Redactor;
  /** The program and first arguments that run a line of shell. */
  readonly shell: { readonly file: string; readonly args: readonly string[] };
  readonly programsFor: (configuration: Configuration) => ProgramPort;
}

/** One run of a command, and then the key that it gave. */
interface Run {
  readonly outcome: Promise<string>;
  readonly stop: AbortController;
  waiting: number;
  key?: string;
}

function failed({ id }: Provider, what: string): Failure {
  return new Failure(
    'auth_required',
    `The command in providers.${id}.apiKeyCommand ${what}. Run it in a terminal: it must print only the key, and ask nothing.`,
  );
}

/** A client with other variables, such as another `AWS_PROFILE`, must get a key of its own. */
function nameOf({ id, baseUrl, apiKeyCommand }: Provider, configuration: Configuration): string {
  const { home, childEnvironment } = configuration;
  const variables = Object.entries(childEnvironment).filter(([name]) => !INCIDENTAL.test(name));

  return JSON.stringify([id, baseUrl, apiKeyCommand, home, variables.sort()]);
}

/** The keys that providers' commands print. All sessions share them, and only memory holds them. */
export class KeyCommands {
  private readonly runs = new Map<string, Run>();

  constructor(private readonly options: KeyCommandsOptions) {}

  /** The provider with its command's key, if it has a command. */
  async keyed(
    provider: Provider,
    configuration: Configuration,
    signal: AbortSignal,
  ): Promise<Provider> {
    if (provider.apiKeyCommand === undefined) return provider;

    const name = nameOf(provider, configuration);
    const run = this.runs.get(name) ?? this.start(name, provider, configuration);
    run.waiting++;

    try {
      run.key = await abortable(run.outcome, signal);

      return { ...provider, apiKey: run.key };
    } finally {
      // It failed, or nobody wants it any more.
      if (--run.waiting === 0 && run.key === undefined) {
        if (this.runs.get(name) === run) this.runs.delete(name);
        run.stop.abort();
      }
    }
  }

  /** Forgets a key that was refused, unless another request has seen to that. */
  forget(keyed: Provider, configuration: Configuration): void {
    const name = nameOf(keyed, configuration);

    if (this.runs.get(name)?.key === keyed.apiKey) this.runs.delete(name);
  }

  private start(name: string, provider: Provider, configuration: Configuration): Run {
    const seconds = configuration.limits.apiKeyCommandSeconds;
    const stop = new AbortController();
    const failure = (): Failure =>
      failed(provider, `did not end within ${seconds} s (limits.apiKeyCommandSeconds)`);

    const outcome = withDeadline(
      { clock: this.options.clock, ms: seconds * 1000, signal: stop.signal, failure },
      async (signal) => this.keyIn(await this.output(provider, configuration, signal), provider),
    );
    const run = { outcome, stop, waiting: 0 };

    this.runs.set(name, run);
    for (const old of [...this.runs.keys()].slice(0, -MOST_KEPT)) this.runs.delete(old);

    return run;
  }

  /** What it writes as errors is dropped, since that may hold a secret which nothing can mask. */
  private async output(
    provider: Provider,
    configuration: Configuration,
    signal: AbortSignal,
  ): Promise<string> {
    const { shell, programsFor } = this.options;
    const flood = new AbortController();
    let output = '';

    const request = {
      command: shell.file,
      args: [...shell.args, '-c', `exec </dev/null\n${provider.apiKeyCommand ?? ''}`],
      env: {},
      onErrorOutput: () => undefined,

      onOutput(text: string): void {
        if (output.length + text.length <= LONGEST_KEY) output += text;
        else flood.abort(failed(provider, `printed more than ${LONGEST_KEY} characters`));
      },
    };

    const program = await programsFor(configuration)
      .start(request, signal)
      .catch((error: unknown) => {
        throw failed(provider, `could not start (${messageOf(error)})`);
      });

    try {
      const exit = await abortable(abortable(program.exited, flood.signal), signal);

      if (exit.code === 0) return output;
      if (exit.code === 127) throw failed(provider, 'names a program that is not on the PATH');

      throw failed(provider, `failed with ${exit.signal ?? `exit code ${exit.code ?? 'unknown'}`}`);
    } finally {
      await program.end();
    }
  }

  private keyIn(output: string, provider: Provider): string {
    const key = output.trim();

    if (key === '') throw failed(provider, 'printed nothing');
    if (/[\r\n]/.test(key)) throw failed(provider, 'printed several lines');
    if (/[^ -~]/.test(key)) throw failed(provider, 'printed a character that no key has');

    this.options.redactor.add([key]);

    return key;
  }
}
