import { z } from 'zod';
import { refersToEc2NodeClass } from '../names.js';
import { classSpecOf, nodeTemplateSpecSchema } from './aws-node-template.js';
import { hasKubeletSettings, splitClass } from './class-split.js';
import { convertClass, oldClassSpecSchema, type ClassManifest } from './old-nodeclass.js';
import { convertPool, oldPoolSpecSchema, type ConvertedPool } from './old-nodepool.js';
import { poolSpecOf, provisionerSpecSchema } from './provisioner.js';
import { isRecord, readOldObject, reportOn, type Report } from './reading.js';
import { warnOfRetiredNames } from './retired-names.js';

export { ConversionError } from './reading.js';

const POOL = 'karpenter.sh/v1 NodePool';
const CLASS = 'karpenter.k8s.aws/v1 EC2NodeClass';
const NODE_TEMPLATE = 'karpenter.k8s.aws/v1alpha1 AWSNodeTemplate';
const OLD_CLASS = 'karpenter.k8s.aws/v1beta1 EC2NodeClass';

/** One object of the input, and what became of it. */
interface Entry {
  object: unknown;
  /** Its apiVersion and kind. */
  type: string;
  name: string;
  report: Report;
  isConverted: boolean;
  pool?: ConvertedPool;
  nodeClass?: ClassManifest;
}

type ClaimName = (wanted: string) => string;
type Converter = (entry: Entry, claimName: ClaimName) => Pick<Entry, 'pool' | 'nodeClass'>;

const leaveOut: Converter = ({ report }) => {
  report.warn('left out: it records a node of the old controller, and cannot be applied again');
  return {};
};

const CONVERTERS: Record<string, Converter> = {
  'karpenter.sh/v1alpha5 Provisioner': ({ object, report }, claimName) => {
    const { metadata, spec } = readOldObject(object, provisionerSpecSchema, report);
    if (Boolean(spec.provider) === Boolean(spec.providerRef)) report.refuse('needs either provider or providerRef');
    const classRef = spec.providerRef ?? { name: claimName(metadata.name) };
    return {
      pool: convertPool(metadata, poolSpecOf(spec, classRef, report), report),
      nodeClass: spec.provider && convertClass({ name: classRef.name }, classSpecOf(spec.provider, report), report),
    };
  },
  'karpenter.sh/v1beta1 NodePool': ({ object, report }) => {
    const { metadata, spec } = readOldObject(object, oldPoolSpecSchema, report);
    return { pool: convertPool(metadata, spec, report) };
  },
  [NODE_TEMPLATE]: ({ object, report }) => {
    const { metadata, spec } = readOldObject(object, nodeTemplateSpecSchema, report);
    return { nodeClass: convertClass(metadata, classSpecOf(spec, report), report) };
  },
  [OLD_CLASS]: ({ object, report }) => {
    const { metadata, spec } = readOldObject(object, oldClassSpecSchema, report);
    return { nodeClass: convertClass(metadata, spec, report) };
  },
  'karpenter.sh/v1alpha5 Machine': leaveOut,
  'karpenter.sh/v1beta1 NodeClaim': leaveOut,
};

/** With no converter, this is a slip or a still older API. NodeOverlay is the one current kind that is not at v1. */
const BEFORE_V1 = /^karpenter\.(sh|k8s\.aws)\/(?!v1 )\S+ (?!NodeOverlay$)/i;

const named = z.object({ name: z.string() });
const v1PoolClassRef = z.object({
  spec: z.object({ template: z.object({ spec: z.object({ nodeClassRef: named }) }) }),
});
const oldPoolClassRef = z.object({ spec: z.object({ providerRef: named }) });

/**
 * Turns Karpenter's v1alpha5, v1alpha1 and v1beta1 objects into v1 ones that behave the same, and passes all others
 * through, in order. Give it pools and their classes together. Throws a `ConversionError` for what it cannot convert.
 */
export function convertManifests(objects: unknown[]): { objects: unknown[]; warnings: string[] } {
  const warnings: string[] = [];
  const originals = objects.map((object) => entryOf(object, warnings));
  const claimName = nameClaimer(originals);
  const entries = originals.map((entry) => convert(entry, claimName));
  refuseNamesakes(entries.filter(({ pool, type }) => pool ?? type === POOL).map((entry) => [entry.name, entry]));
  refuseNamesakes(entries.flatMap((entry) => (entry.nodeClass ? [[entry.nodeClass.metadata.name, entry]] : [])));

  const homeless = new Set(entries.flatMap(({ pool }) => pool ?? []));
  const usedByV1Pools = entries.filter(({ type }) => type === POOL).map(classNameIn);
  const classesOf = ({ nodeClass: manifest, isConverted }: Entry): ClassManifest[] => {
    if (!manifest) return [];
    const { name } = manifest.metadata;
    const pools = [...homeless].filter(({ classRef }) => refersToEc2NodeClass(classRef) && classRef.name === name);
    for (const pool of pools) homeless.delete(pool);
    return splitClass({ manifest, isSettled: !isConverted || usedByV1Pools.includes(name) }, pools, claimName);
  };
  const classes = entries.map(classesOf);

  for (const { report, classRef, kubelet } of [...homeless].filter(hasKubeletSettings)) {
    report.warn(
      `dropped its kubelet settings, as the class ${classRef.name} is not in the input; ` +
        `convert both together, or set the class's spec.kubelet to ${JSON.stringify(kubelet)}`,
    );
  }
  const output = entries.flatMap(({ object, isConverted, pool }, index) => {
    const ownClasses = classes[index] ?? [];
    if (!isConverted) return [object, ...ownClasses.slice(1).map(withoutUndefined)];
    return [...(pool ? [pool.manifest] : []), ...ownClasses].map(withoutUndefined);
  });
  return { objects: output, warnings };
}

const withoutUndefined = (manifest: unknown): unknown => JSON.parse(JSON.stringify(manifest));

function entryOf(object: unknown, warnings: string[]): Entry {
  const { apiVersion, kind, metadata } = isRecord(object) ? object : {};
  const name = isRecord(metadata) && typeof metadata.name === 'string' ? metadata.name : '';
  const report = reportOn(`${String(kind)}/${name || '(no name)'}`, warnings);
  return { object, type: `${String(apiVersion)} ${String(kind)}`, name, report, isConverted: false };
}

function convert(entry: Entry, claimName: ClaimName): Entry {
  const { object, type, name, report } = entry;
  const converter = CONVERTERS[type];
  if (converter) return { ...entry, ...converter(entry, claimName), isConverted: true };
  if (BEFORE_V1.test(type)) report.refuse(`${type} is not among the forms that can be converted`);
  warnOfRetiredNames(object, report);
  const isClass = type === CLASS && name !== '' && isRecord(object) && isRecord(object.spec);
  return isClass ? { ...entry, nodeClass: object as unknown as ClassManifest } : entry;
}

function classNameIn({ object, type }: Entry): string | undefined {
  if (type.endsWith(' Provisioner')) return oldPoolClassRef.safeParse(object).data?.spec.providerRef.name;
  if (type.endsWith(' NodePool')) return v1PoolClassRef.safeParse(object).data?.spec.template.spec.nodeClassRef.name;
  return undefined;
}

/** Hands out names for new classes that no class in the input has, and no pool in it refers to. */
function nameClaimer(entries: Entry[]): ClaimName {
  const classes = entries.filter(({ type }) => [CLASS, OLD_CLASS, NODE_TEMPLATE].includes(type));
  const taken = new Set([...classes.map(({ name }) => name), ...entries.map(classNameIn)]);
  return (wanted) => {
    // A class's name is a label on its nodes, so it must fit in 63 characters, a suffix included.
    const stem = wanted.slice(0, 60).replace(/[-.]+$/, '');
    let name = stem;
    for (let suffix = 2; taken.has(name); suffix++) name = `${stem}-${suffix}`;
    taken.add(name);
    return name;
  };
}

/** Halfway through a migration, a Provisioner and a NodePool may share a name. Applied, one would overwrite the other. */
function refuseNamesakes(entries: [name: string, entry: Entry][]): void {
  const seen = new Map<string, Entry>();
  for (const [name, entry] of entries) {
    const namesake = seen.get(name);
    if (namesake && (namesake.isConverted || entry.isConverted)) {
      entry.report.refuse(`it and the ${namesake.type} of that name would be one object in v1; rename or remove one`);
    }
    seen.set(name, entry);
  }
}
