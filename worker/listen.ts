import { once } from 'node:events';
import type { AddressInfo, Server } from 'node:net';
import { messageOf } from '../core/errors.js';
import type { Settings } from '../core/settings/parse.js';
import { flagOf, variableOf } from '../core/settings/table.js';

/** Listens on the port of that setting, and returns its number. */
export async function listen(
  server: Server,
  settings: Settings,
  port: keyof Settings & `${string}Port`,
): Promise<number> {
  // With no host, Node takes every address, also where there is no IPv6.
  server.listen(settings[port], settings.bindAddress === '::' ? undefined : settings.bindAddress);
  try {
    await once(server, 'listening');
  } catch (error) {
    const isTaken = (error as NodeJS.ErrnoException).code === 'EADDRINUSE';
    const problem = isTaken ? 'is already in use' : `cannot be opened: ${messageOf(error)}`;
    throw new Error(`port ${settings[port]} ${problem}; choose another with ${flagOf(port)} or ${variableOf(port)}`, {
      cause: error,
    });
  }
  return (server.address() as AddressInfo).port;
}
