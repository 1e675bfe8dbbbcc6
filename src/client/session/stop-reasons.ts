const ENDINGS: Readonly<Record<string, string>> = {
  cancelled: 'Stopped.',
  max_tokens: "The answer was cut off at the model's output limit.",
  max_turn_requests: 'The turn reached its limit of model requests.',
  refusal: 'The model refused to go on.',
};

/** Why a turn ended early, in words. */
export function describeStop(stopReason: string): string {
  return ENDINGS[stopReason] ?? `The turn ended with "${stopReason}".`;
}
