import { type Command, Option } from 'commander';
import { EXIT } from '../client/options.js';
import { Failure } from '../domain/base/failure.js';
import { PRESETS } from '../domain/setup/presets.js';
import { PROVIDER_APIS } from '../ports/configuration.js';
import { printToStderr } from './output.js';
import type { LoginOptions } from './setup/login.js';

const EXIT_CODES: Readonly<Record<string, number>> = {
  invalid_input: EXIT.usage,
  cancelled: EXIT.cancelled,
};

/** `action` resolves to whether it succeeded. */
async function finish(action: () => Promise<boolean>): Promise<void> {
  try {
    process.exitCode = (await action()) ? EXIT.success : EXIT.failure;
  } catch (error) {
    const { code, message } = Failure.from(error);

    printToStderr(message);
    process.exitCode = EXIT_CODES[code] ?? EXIT.failure;
  }
}

export function addSetupCommands(program: Command): void {
  program
    .command('login')
    .description('Set up a provider and choose its model')
    .argument('[provider]', `${PRESETS.map(({ id }) => id).join(', ')}, or a name of your own`)
    .option('--model <id>', "the model's id at that provider")
    .option('--base-url <url>', "the address of the provider's API")
    .addOption(new Option('--api <api>', 'the protocol at that address').choices(PROVIDER_APIS))
    .option('--key-stdin', 'read the key from standard input')
    .option('--no-check', 'save without trying the model')
    .action((provider: string | undefined, options: LoginOptions) =>
      finish(async () => (await import('./setup/login.js')).login(provider, options)),
    );

  program
    .command('logout')
    .description('Remove stored keys')
    .argument('[provider]', "remove only this provider's key")
    .action((provider: string | undefined) =>
      finish(async () => (await import('./setup/logout.js')).logout(provider)),
    );

  program
    .command('doctor')
    .description('Check the set-up and say how to mend it')
    .option('--model <provider/model>', 'check this model instead of the default')
    .action(({ model }: { readonly model?: string }) =>
      finish(async () => (await import('./setup/doctor.js')).doctor(model)),
    );
}
