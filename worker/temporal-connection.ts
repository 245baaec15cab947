import type { TLSConfig } from '@temporalio/client';
import { readFile } from 'node:fs/promises';
import { messageOf } from '../core/errors.js';
import { SettingError, type Settings } from '../core/settings/parse.js';

export interface TemporalConnectionOptions {
  address: string;
  tls: TLSConfig | false;
  apiKey?: string;
}

/** For the client's connection and the worker's alike. */
export async function temporalConnectionOptions(settings: Settings): Promise<TemporalConnectionOptions> {
  const read = async (name: keyof Settings & `temporalTls${string}Path`): Promise<Buffer | undefined> => {
    const path = settings[name];
    if (path === undefined) return undefined;
    return readFile(path).catch((error: unknown) => {
      throw new SettingError(name, `cannot be read: ${messageOf(error)}`);
    });
  };
  const ca = await read('temporalTlsServerCaCertPath');
  const crt = await read('temporalTlsClientCertPath');
  const key = await read('temporalTlsClientKeyPath');
  if (!crt !== !key)
    throw new SettingError(crt ? 'temporalTlsClientKeyPath' : 'temporalTlsClientCertPath', 'is needed too, for mTLS');
  const { temporalAddress: address, temporalApiKey: apiKey, temporalTlsServerName: serverNameOverride } = settings;
  const usesTls = settings.temporalTls || [ca, crt, apiKey, serverNameOverride].some((value) => value !== undefined);
  const clientCertPair = crt && key ? { crt, key } : undefined;
  return { address, apiKey, tls: usesTls && { serverRootCACertificate: ca, clientCertPair, serverNameOverride } };
}
