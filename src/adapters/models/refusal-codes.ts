// The providers' own codes for their errors. A code counts for more than a status or any wording.
import { listOf, objectOf, parseShallowJson, stringOf } from '../../domain/base/text/json.js';

/** Codes that cover many causes, such as `invalid_request_error` or `server_error`, are left out. */
const CODES = {
  conversation_stopped: ['misalignment_policy_violation'],
  filtered: [
    ...['bio_policy', 'cyber_policy', 'content_policy_violation', 'moderation_blocked'],
    ...['image_content_policy_violation', 'content_filter', 'ResponsibleAIPolicyViolation'],
    ...['refusal', 'flagged_input', 'data_inspection_failed'],
  ],
  account_held: ['organization_on_hold', 'account_deactivated', 'access_terminated'],
  budget_busy: ['in_flight_budget_exhausted', 'openrouter_in_flight_budget'],
  over_budget: ['weight_exceeds_budget'],
  no_credit: [
    ...['insufficient_quota', 'billing_hard_limit_reached', 'billing_not_active'],
    ...['billing_error', 'enforced_spend_limit_reached', 'contract_spend_limit_reached'],
    ...['linked_organization_spend_limit_reached', 'linked_organization_billing_unavailable'],
    ...['openrouter_credits', 'openrouter_key_limit', 'openrouter_guardrail_budget'],
    ...['openrouter_workspace_budget', 'payment_required', 'token_limit_exceeded'],
    ...['credit_balance_exhausted', 'organization_usage_limit_exceeded', 'BILLING_DISABLED'],
    ...['organization_spend_limit_exceeded', 'project_spend_limit_exceeded'],
    ...['api_key_spend_limit_exceeded', 'budget_exceeded'],
  ],
  forbidden: [
    ...['permission_denied', 'data_residency_mismatch', 'inference_geo_required'],
    ...['cmek_key_disabled', 'cmek_key_network_blocked', 'cmek_not_approved', 'SERVICE_DISABLED'],
  ],
  bad_key: ['invalid_api_key', 'authentication_error', 'authentication', 'API_KEY_INVALID'],
  wrong_region: ['unsupported_country_region_territory'],
  unknown_model: ['model_not_found', 'DeploymentNotFound'],
  bad_schema: ['invalid_function_parameters', 'invalid_json_schema'],
  overflow: [
    'context_length_exceeded',
    'exceed_context_size_error',
    'request_json_values_limit_exceeded',
  ],
  bad_image: [
    ...['invalid_image', 'invalid_image_format', 'invalid_base64_image', 'invalid_image_mode'],
    ...['image_too_large', 'image_too_small', 'image_file_too_large', 'image_parse_error'],
    ...['empty_image_file', 'unsupported_image_media_type', 'unsupported_image_format'],
    ...['image_dimensions_too_large', 'media_processing_failed'],
  ],
  bad_signature: ['invalid_encrypted_content', 'MISSING_THOUGHT_SIGNATURE'],
  rate_limited: [
    ...['rate_limit_exceeded', 'rate_limit_error', 'throttling_error', 'ramp_limit_exceeded'],
    ...['schema_compilation_rate_limit_exceeded', 'slow_down'],
  ],
  busy: [
    ...['overloaded_error', 'timeout_error', 'provider_overloaded', 'provider_unavailable'],
    ...['cmek_context_unavailable', 'cmek_key_unreachable', 'storage_not_ready'],
    ...['server_is_overloaded', 'server_timeout', 'schema_enforcement_failed'],
    ...['MALFORMED_FUNCTION_CALL', 'UNEXPECTED_TOOL_CALL', 'TOO_MANY_TOOL_CALLS'],
  ],
  withheld: ['RECITATION', 'IMAGE_RECITATION', 'LANGUAGE'],
};

export type CodedCause = keyof typeof CODES;

const CAUSES = new Map(
  Object.entries(CODES).flatMap(([cause, codes]) =>
    isCause(cause) ? codes.map((code) => [code, cause] as const) : [],
  ),
);

function isCause(name: string): name is CodedCause {
  return name in CODES;
}

/** Every place where a provider puts a code, the most exact first. */
function codesIn(body: unknown): unknown[] {
  const outer = objectOf([body].flat()[0]);
  const error = objectOf(outer.error ?? outer);
  const metadata = objectOf(error.metadata);

  return [
    objectOf(error.details).error_code,
    ...listOf(error.details).map((detail) => objectOf(detail).reason),
    objectOf(error.innererror).code,
    // OpenRouter's moderation has no code, only this member.
    'flagged_input' in metadata && 'flagged_input',
    metadata.reason,
    metadata.limit_source,
    metadata.provider_code,
    error.code,
    metadata.error_type,
    outer.error_type,
    error.type,
  ];
}

/** The causes that an error's codes name, the most exact first. */
export function codedCauses(body: unknown): CodedCause[] {
  // OpenRouter passes on the error of the provider behind it, as text.
  const { raw } = objectOf(objectOf(objectOf(body).error).metadata);
  const upstream = parseShallowJson(stringOf(raw));

  return [...codesIn(upstream), ...codesIn(body)].flatMap(
    (code) => CAUSES.get(stringOf(code)) ?? [],
  );
}
