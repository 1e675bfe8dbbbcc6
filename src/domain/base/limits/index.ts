import { ATTACHMENT_LIMITS } from './attachment.js';
import { EXTENSION_LIMITS } from './extensions.js';
import { FILE_LIMITS } from './files.js';
import { HOST_LIMITS } from './host.js';
import { MODEL_LIMITS } from './model.js';
import { PRESENTATION_LIMITS } from './presentation.js';
import { SESSION_LIMITS } from './session.js';
import { TERMINAL_LIMITS } from './terminal.js';

/** Every limit, with its default. Configuration and embedders may override any of them. */
export const DEFAULT_LIMITS = {
  ...SESSION_LIMITS,
  ...ATTACHMENT_LIMITS,
  ...PRESENTATION_LIMITS,
  ...MODEL_LIMITS,
  ...FILE_LIMITS,
  ...TERMINAL_LIMITS,
  ...EXTENSION_LIMITS,
  ...HOST_LIMITS,
};

export type Limits = Readonly<typeof DEFAULT_LIMITS>;
