/** One thing that `joiner doctor` found. Only `failed` makes it exit with 1; `skipped` means that it could not look. */
export interface Finding {
  status: 'ok' | 'warning' | 'failed' | 'skipped';
  message: string;
  /** What to do about it. */
  mend?: string;
}

export const ok = (message: string): Finding => ({ status: 'ok', message });
export const warning = (message: string, mend: string): Finding => ({ status: 'warning', message, mend });
export const failed = (message: string, mend: string): Finding => ({ status: 'failed', message, mend });
export const skipped = (message: string, mend?: string): Finding => ({ status: 'skipped', message, mend });

export const orElseOk = (problems: Finding[], message: string): Finding[] =>
  problems.length > 0 ? problems : [ok(message)];
