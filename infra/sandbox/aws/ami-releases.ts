// The EKS-optimized AMIs of every family, and the public SSM parameters that name them.
import type { Account, Image, Release } from './account.js';
import { AMAZON_OWNER_ID } from './ec2/images.js';
import { digest, stableId } from './ids.js';
import { putParameter } from './ssm.js';

interface Variant extends Pick<Image, 'name' | 'family' | 'architecture'> {
  parameters: string[];
}

const DAY_MS = 86_400_000;
const ARCHITECTURES = ['x86_64', 'arm64'] as const;

function amazonLinuxVariants(kubernetes: string, { day }: Release): Variant[] {
  const variant = (
    family: Image['family'],
    architecture: Image['architecture'],
    folder: string,
    stem: string,
  ): Variant => {
    const name = `${stem}-${kubernetes}-v${day.replaceAll('-', '')}`;
    const path = `/aws/service/eks/optimized-ami/${kubernetes}/${folder}`;
    return { name, family, architecture, parameters: [`${path}/recommended/image_id`, `${path}/${name}/image_id`] };
  };
  const al2023 = (architecture: Image['architecture'], flavor: string): Variant =>
    variant(
      'AL2023',
      architecture,
      `amazon-linux-2023/${architecture}/${flavor}`,
      `amazon-eks-node-al2023-${architecture}-${flavor}`,
    );
  return [
    ...ARCHITECTURES.flatMap((architecture) => [al2023(architecture, 'standard'), al2023(architecture, 'nvidia')]),
    al2023('x86_64', 'neuron'),
    variant('AL2', 'x86_64', 'amazon-linux-2', 'amazon-eks-node'),
    variant('AL2', 'arm64', 'amazon-linux-2-arm64', 'amazon-eks-arm64-node'),
    variant('AL2', 'x86_64', 'amazon-linux-2-gpu', 'amazon-eks-gpu-node'),
  ];
}

function bottlerocketVariants(kubernetes: string, { bottlerocketVersion: version }: Release): Variant[] {
  return [`aws-k8s-${kubernetes}`, `aws-k8s-${kubernetes}-nvidia`].flatMap((flavor) =>
    ARCHITECTURES.map((architecture) => ({
      name: `bottlerocket-${flavor}-${architecture === 'arm64' ? 'aarch64' : architecture}-v${version}-${digest(version).slice(0, 8)}`,
      family: 'Bottlerocket',
      architecture,
      parameters: ['latest', version].map(
        (pin) => `/aws/service/bottlerocket/${flavor}/${architecture}/${pin}/image_id`,
      ),
    })),
  );
}

function windowsVariants(kubernetes: string, { day }: Release): Variant[] {
  return (['2019', '2022', '2025'] as const).map((year) => {
    const stem = `Windows_Server-${year}-English-Core-EKS_Optimized-${kubernetes}`;
    return {
      name: `${stem}-${day.replaceAll('-', '.')}`,
      family: `Windows${year}`,
      architecture: 'x86_64',
      parameters: [`/aws/service/ami-windows-latest/${stem}/image_id`],
    };
  });
}

/** Adds a release's images, and points `latest` at them. */
export function publishRelease(
  account: Account,
  kubernetesVersion: string,
  release: Release,
  { broken, creationDate }: Pick<Image, 'broken' | 'creationDate'>,
): void {
  const variants = [amazonLinuxVariants, bottlerocketVariants, windowsVariants].flatMap((variantsOf) =>
    variantsOf(kubernetesVersion, release),
  );
  for (const { parameters, ...variant } of variants) {
    const id = stableId('ami', `${variant.name}/${creationDate}`);
    account.images.set(id, { ...variant, id, ownerId: AMAZON_OWNER_ID, creationDate, broken, tags: {} });
    for (const name of parameters) putParameter(account, name, id);
  }
  account.latestRelease = release;
}

/** Named for today, or for the day after the last release if that was today too. */
export function nextRelease({ day, bottlerocketVersion }: Release): Release {
  return {
    day: new Date(Math.max(Date.now(), Date.parse(day) + DAY_MS)).toISOString().slice(0, 10),
    bottlerocketVersion: `1.${Number(bottlerocketVersion.split('.')[1]) + 1}.0`,
  };
}
