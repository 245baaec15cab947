import { checkControllerSettings, parseSettings, SettingError, type Settings } from '../core/settings/parse.js';
import { UsageError } from './failure.js';

/** From the flags, and then the environment. */
export function readSettings(flags: Record<string, unknown> = {}, { forController = false } = {}): Settings {
  try {
    const settings = parseSettings(flags, process.env);
    if (forController) checkControllerSettings(settings);
    return settings;
  } catch (error) {
    throw error instanceof SettingError ? new UsageError(error.message) : error;
  }
}
