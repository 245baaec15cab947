import { delimiter } from 'node:path';
import { loopbackUrl, type SandboxFolder, type Settings } from './folder.js';

export const CLUSTER_NAME = 'sandbox';

/** Joiner's ordinary settings, with its periods shortened. Port 0 is any free port. */
const JOINER_SETTINGS = {
  CLUSTER_NAME,
  INTERRUPTION_QUEUE: 'sandbox',
  BIND_ADDRESS: '127.0.0.1',
  METRICS_PORT: '0',
  HEALTH_PROBE_PORT: '0',
  WEBHOOK_PORT: '0',
  WEBHOOK_HOST: '127.0.0.1',
  AWS_REFRESH_INTERVAL: '5s',
  SWEEP_INTERVAL: '5s',
  MIN_NODE_LIFETIME: '30s',
  REGISTRATION_TIMEOUT: '45s',
  INITIALIZATION_TIMEOUT: '2m',
  REPLACEMENT_TIMEOUT: '45s',
  POD_READY_TIMEOUT: '60s',
  EC2_READ_LAG: '10s',
  OUTAGE_GRACE: '15s',
};

/** As in Joiner's image. */
const ALLOCATOR_SETTINGS = { MALLOC_ARENA_MAX: '2', MALLOC_MMAP_THRESHOLD_: '131072' };

/** What a user's shell may hold for a real account or server. */
const BLANKED = [
  ...['AWS_PROFILE', 'AWS_DEFAULT_PROFILE', 'AWS_SESSION_TOKEN', 'AWS_SECURITY_TOKEN', 'AWS_CREDENTIAL_EXPIRATION'],
  ...['AWS_ROLE_ARN', 'AWS_WEB_IDENTITY_TOKEN_FILE'],
  ...['AWS_CONTAINER_CREDENTIALS_FULL_URI', 'AWS_CONTAINER_CREDENTIALS_RELATIVE_URI'],
  ...['CLUSTER_ENDPOINT', 'CLUSTER_CA_BUNDLE'],
  ...['TEMPORAL_API_KEY', 'TEMPORAL_PROFILE', 'TEMPORAL_CODEC_ENDPOINT', 'TEMPORAL_TLS_SERVER_NAME'],
  ...['CLIENT_CERT', 'CLIENT_KEY', 'SERVER_CA_CERT'].flatMap((name) => [
    `TEMPORAL_TLS_${name}_PATH`,
    `TEMPORAL_TLS_${name}_DATA`,
  ]),
];

/** An endpoint for one service beats the general one, so each is set. */
const AWS_SERVICES = ['ARC_ZONAL_SHIFT', 'EC2', 'EKS', 'IAM', 'KMS', 'PRICING', 'SERVICE_QUOTAS', 'SQS', 'SSM', 'STS'];

/** The variables that point kubectl, temporal, the AWS SDKs and joiner at this sandbox. */
export function sandboxEnvironment(folder: SandboxFolder, settings: Settings): Record<string, string> {
  const { ports, programs, temporal } = settings;
  const aws = loopbackUrl(ports.aws);
  const path = new Set([folder.path('bin'), programs, ...(process.env.PATH?.split(delimiter) ?? [])]);
  return {
    PATH: [...path].join(delimiter),
    JOINER_SANDBOX_DIR: folder.root,
    KUBECONFIG: folder.kubeconfig,
    KUBECACHEDIR: folder.path('kubectl-cache'),
    ...JOINER_SETTINGS,
    ...ALLOCATOR_SETTINGS,
    TEMPORAL_ADDRESS: temporal ?? `127.0.0.1:${ports.temporal}`,
    TEMPORAL_NAMESPACE: 'default',
    TEMPORAL_TLS: 'false',
    TEMPORAL_UI_URL: temporal ? '' : loopbackUrl(ports.temporalUi),
    TEMPORAL_CONFIG_FILE: folder.path('temporal.toml'),
    AWS_ENDPOINT_URL: aws,
    ...Object.fromEntries(AWS_SERVICES.map((service) => [`AWS_ENDPOINT_URL_${service}`, aws])),
    AWS_IGNORE_CONFIGURED_ENDPOINT_URLS: 'false',
    AWS_USE_FIPS_ENDPOINT: 'false',
    AWS_USE_DUALSTACK_ENDPOINT: 'false',
    AWS_REGION: 'us-east-1',
    AWS_DEFAULT_REGION: 'us-east-1',
    AWS_ACCESS_KEY_ID: 'sandbox',
    AWS_SECRET_ACCESS_KEY: 'sandbox',
    AWS_EC2_METADATA_DISABLED: 'true',
    AWS_CONFIG_FILE: folder.path('aws-config'),
    AWS_SHARED_CREDENTIALS_FILE: folder.path('aws-credentials'),
    ...Object.fromEntries(BLANKED.map((name) => [name, ''])),
  };
}
