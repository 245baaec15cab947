/** A refusal, as the caller's SDK will see it. */
export class AwsError extends Error {
  constructor(
    readonly code: string,
    message: string,
    readonly status = 400,
  ) {
    super(message);
  }
}

export function required<Value>(value: Value | undefined, parameter: string): Value {
  if (value === undefined)
    throw new AwsError('MissingParameter', `The request must contain the parameter ${parameter}`);
  return value;
}

export function invalidValue(parameter: string, value: unknown, why: string): AwsError {
  return new AwsError(
    'InvalidParameterValue',
    `Value (${String(value)}) for parameter ${parameter} is invalid. ${why}`,
  );
}

export function invalidCombination(message: string): AwsError {
  return new AwsError('InvalidParameterCombination', message);
}

export function checkOneOf(parameter: string, value: string | undefined, allowed: readonly string[]): void {
  if (value === undefined || allowed.includes(value)) return;
  throw invalidValue(parameter, value, `Valid values are ${allowed.join(', ')}.`);
}

export function checkRange(parameter: string, value: number | undefined, least: number, most: number): void {
  if (value === undefined || (Number.isInteger(value) && value >= least && value <= most)) return;
  throw invalidValue(parameter, value, `It must be a whole number from ${least} to ${most}.`);
}

/** An EC2 action calls this between its checks and its effect. */
export function stopIfDryRun({ DryRun }: { DryRun?: boolean }): void {
  if (DryRun) throw new AwsError('DryRunOperation', 'Request would have succeeded, but DryRun flag is set.', 412);
}
