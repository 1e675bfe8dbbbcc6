import type { Configuration, ConfigurationPort, Environment } from '../../ports/configuration.js';
import type { LocalDiskPort } from '../../ports/local-disk.js';
import type { ModelPort } from '../../ports/model.js';
import type {
  EditorServices,
  OpenRequest,
  OptionChoice,
  RuntimeClient,
} from '../../ports/runtime.js';
import { Failure, isFailure } from '../base/failure.js';
import type { Redactor } from '../base/text/redactor.js';
import { maskableIn, serverSecrets } from '../permissions/secrets.js';
import { inWindowsForm, isAbsolute, isWindowsPath, resolvePath } from '../workspace/paths.js';

const ON_DRIVE = /^[a-z]:/i;

interface RequestCheckerDependencies {
  readonly configurations: ConfigurationPort;
  readonly disk: LocalDiskPort;
  readonly modelsFor: (configuration: Configuration, environment: Environment) => ModelPort;
  readonly redactor: Redactor;
  readonly isWindows: boolean;
  /** Whether a session's own files may be in folders that `disk` does not have. */
  readonly hasRemoteFiles?: boolean;
}

/** A client's request to open a session, checked, with all that is frozen for it. */
export interface Opening {
  readonly sessionId: string;
  readonly clientId: string;
  readonly request: OpenRequest;
  readonly cwd: string;
  readonly additionalRoots: readonly string[];
  /** Whether `cwd` is a folder of this machine. */
  readonly isLocal: boolean;
  readonly editor: EditorServices;
  readonly environment: Environment;
  readonly configuration: Configuration;
  readonly model: ModelPort;
}

function refuseDoubled(choices: readonly OptionChoice[]): void {
  const seen = new Set<string>();

  for (const { optionId } of choices) {
    if (seen.has(optionId)) {
      const name = JSON.stringify(optionId.slice(0, 100));

      throw new Failure('invalid_input', `The option ${name} is given twice. Give each once.`);
    }

    seen.add(optionId);
  }
}

/** Checks a request to open a session before anything is reserved, replaced or stored. */
export class RequestChecker {
  constructor(private readonly dependencies: RequestCheckerDependencies) {}

  async check(sessionId: string, request: OpenRequest, client: RuntimeClient): Promise<Opening> {
    const { configurations, modelsFor, redactor } = this.dependencies;
    const { environment } = client;
    const editor = client.services(sessionId);

    refuseDoubled(request.options ?? []);

    const cwd = this.absolute('cwd', request.cwd, environment);
    const isLocal = await this.isLocalFolder('cwd', cwd, editor);

    const additionalRoots = request.additionalDirectories.map((path) =>
      this.absolute('additionalDirectories', path, environment),
    );

    for (const root of additionalRoots) {
      await this.isLocalFolder('additionalDirectories', root, editor);
    }

    const configuration = await configurations.load(environment, isLocal ? cwd : undefined);
    const secrets = [...configuration.secrets, ...request.mcpServers.flatMap(serverSecrets)];

    redactor.add(maskableIn(cwd, secrets));

    const model = modelsFor(configuration, environment);
    await model.discover?.();

    return {
      sessionId,
      clientId: client.id,
      // It is stored before the session has a journal, which masks all else.
      request: {
        ...request,
        customPrompt: request.customPrompt && redactor.data(request.customPrompt),
      },
      cwd,
      additionalRoots,
      isLocal,
      editor,
      environment,
      configuration,
      model,
    };
  }

  /** Whether it opens the folder that a session calls `path`, also under a symlinked name. */
  async isSameFolder({ cwd, isLocal }: Opening, path: string): Promise<boolean> {
    const { disk } = this.dependencies;
    if (cwd === path || !isLocal) return cwd === path;

    return Promise.all([disk.realPath(cwd), disk.realPath(path)]).then(
      ([opened, stored]) => opened === stored,
      () => false,
    );
  }

  /** What sessions call the folder that a client names by this absolute path. */
  storedNameOf(path: string): string {
    const { isWindows, hasRemoteFiles } = this.dependencies;

    if (isWindows) return resolvePath(hasRemoteFiles ? path : inWindowsForm(path));
    if (!ON_DRIVE.test(path)) return resolvePath(path);

    // An editor on Windows that starts Berth inside WSL still names folders its own way.
    const drive = path.charAt(0).toLowerCase();

    return resolvePath(`/mnt/${drive}/${path.slice(3).replaceAll('\\', '/')}`);
  }

  private absolute(field: string, path: string, environment: Environment): string {
    if (!isAbsolute(path) || path.includes('\0')) {
      throw new Failure('invalid_input', `${field} must be an absolute path, but is "${path}".`);
    }

    const isForeign = !this.dependencies.isWindows && isWindowsPath(path);

    if (isForeign && !(environment.WSL_DISTRO_NAME && ON_DRIVE.test(path))) {
      throw new Failure(
        'invalid_input',
        `${field} is the Windows path "${path}", but Berth is not running on Windows. Send a path of this machine.`,
      );
    }

    return this.storedNameOf(path);
  }

  /** A folder may be missing here only if the editor serves its files, as in a remote project. */
  private async isLocalFolder(
    field: string,
    path: string,
    editor: EditorServices,
  ): Promise<boolean> {
    if (editor.isElsewhere) return false;

    const { disk, hasRemoteFiles } = this.dependencies;
    const kind = await disk.kindOf(path).catch((error: unknown) => {
      if (isFailure(error, 'timeout')) throw error;
    });

    if (kind === 'folder') return true;
    if (kind === undefined && (editor.files?.reads || hasRemoteFiles)) return false;

    const problem = kind === undefined ? 'does not exist' : 'is not a folder';

    throw new Failure('invalid_input', `${field} "${path}" ${problem}. Open an existing folder.`, {
      data: { folder: path },
    });
  }
}
