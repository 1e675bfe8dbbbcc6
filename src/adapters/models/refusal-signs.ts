// The wording that tells an error's cause where no code does. It is sought in the whole error.

const anyOf = (...phrases: string[]): RegExp => new RegExp(phrases.join('|'), 'i');

export const BAD_KEY = anyOf(
  'API_KEY_INVALID',
  'API key expired',
  'invalid_api_key',
  'authentication_error',
);
export const BAD_REQUEST = anyOf('invalid_request', 'invalid_prompt', 'INVALID_ARGUMENT');
export const UNKNOWN_MODEL = anyOf('model_not_found', 'not a valid model', 'model.{0,20}not exist');
export const BAD_IMAGE = anyOf('image', 'media.?type');
export const BAD_SIGNATURE = anyOf(
  'signature',
  'encrypted.content',
  'thinking.{0,40}block',
  'of type .{1,2}reasoning',
  'reasoning.details',
);
export const OVERFLOW = anyOf(
  'context.?(length|window|size|limit|overflow)',
  'exceeds the context',
  '(prompt|input|request|conversation) (is |was )?too (long|large)',
  'prompt exceeds',
  'input (token count|tokens|length).{0,40}exceed',
  'range of input length',
  'maximum (allowed )?(prompt|input|model) length',
  'exceed(s|ed) .{0,30}(token limit|limit of \\d+)',
  'reduce the length of',
  'too many (input )?tokens',
  'token limit exceeded',
  'more than max tokens allowed',
  'max_new_tokens. must be',
  'cannot truncate prompt',
);

export const RATE_LIMITED = anyOf('rate.?limit', 'too.many.requests', 'throttl');

/** A rate limit that one request passes by itself, so that no wait can help. */
export const OVER_RATE_ALONE = /request too large for .{0,200}per min/i;

export const NO_VISION = anyOf(
  "(not|n't) support.{0,40}(image|vision|multi-?modal)(?!.{0,3}(/|format|type))",
  '(image|image_url|vision|multi-?modal)( input| content)?s? (is |are )?(not|only) (supported|enabled)',
  'support image input',
  'only supports? text',
  'unknown variant .image_url',
  'not a multi-?modal model',
  'missing data required for image',
  'content.{0,20} must be a string',
);

export const FILTERED = anyOf(
  'content.?(filter|policy|management policy|exists risk)',
  '(was|been) flagged',
  'violates usage',
  '(bio|cyber)_policy',
  'requires moderation',
  'request blocked.{0,40}(prompt injection|guardrail)',
  'data.?inspection.?failed',
  'considered high risk',
);

export const CONVERSATION_STOPPED = anyOf('misalignment_policy_violation');

/** Refusals that no wait, smaller request or new key mends, whatever their status. */
export const DEAD_ENDS = [
  ['over_budget', anyOf('fewer max_tokens')],
  [
    'no_credit',
    anyOf(
      'insufficient_quota',
      'credit balance',
      'insufficient (balance|credits)',
      '(key|budget) limit exceeded',
      'reached your specified .{0,20}usage limits',
      'spend_limit_reached',
    ),
  ],
  ['day_spent', anyOf('PerDayPerProject', 'free-models-per-day')],
  [
    'no_tools',
    anyOf('support (tools|tool use|function calling)\\b', 'requires --(jinja|enable-auto-tool)'),
  ],
  [
    'bad_schema',
    anyOf(
      'schema conversion failed',
      'failed to parse grammar',
      'invalid (json )?schema',
      'too many states for serving',
      'function_?declarations\\[\\d+\\]',
      'tools[.[]\\d+\\]?\\.(function\\.)?parameters',
      'cannot unmarshal.{0,80}tools\\.function',
      '\\.input_schema',
    ),
  ],
  [
    'no_memory',
    anyOf(
      'requires more (system|gpu) memory',
      'too large for system memory',
      'memory layout cannot be allocated',
      'cudaMalloc failed',
      'unable to allocate .{0,20}buffer',
    ),
  ],
  ['wrong_region', anyOf('unsupported_country', 'location is not supported')],
] as const;

export const AFFORDABLE_TOKENS = /can only afford (\d+)/;

/** LM Studio says this with a status of 200. */
export const WRONG_PATH = anyOf('unexpected endpoint or method');

/** llama.cpp answers these mistakes in a request with a 500, though no retry can help. */
export const HOPELESS = anyOf('failed to parse tool call arguments', 'jinja', 'must alternate');

export const STATED_WINDOW = [
  /\bn_ctx(?:":|: | \()(\d+)/,
  /> ([\d,]+) maximum/,
  /context limit: [\d ]+\+[\d ]+> (\d+)/,
  /(?:context (?:length|window|size)|prompt length|model length)(?: is| of)?(?: only)?:? \(?([\d,]{3,})/i,
  /tokens allowed \(?(\d+)/,
  /(?:token limit:|limit of) ([\d,]{3,})/,
  /([\d,]{3,15}) maximum context/,
  /input length should be \[1, (\d+)/,
  /per min.{0,20}: Limit (\d+)/,
];
