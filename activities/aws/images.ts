import { paginateDescribeImages, type DescribeImagesRequest, type Image } from '@aws-sdk/client-ec2';
import { GetParameterCommand } from '@aws-sdk/client-ssm';
import { unmet, type Verdict } from '../../core/api/conditions.js';
import type { EC2NodeClass } from '../../core/api/nodeclass.js';
import { aliasOf, aliasParameters, versionOfAlias, whyUnsupported } from '../../core/ec2/alias.js';
import {
  candidatesOf,
  chooseImages,
  heldImages,
  minImageAgeMs,
  publishedAtMs,
  releasePattern,
  type ImageCandidate,
} from '../../core/ec2/image-choice.js';
import type { ResolvedImage } from '../../core/ec2/image.js';
import { filter, imageSearches } from '../../core/ec2/selectors.js';
import { allPages, type Aws } from './clients.js';
import type { ClusterFacts } from './cluster.js';
import { maxAgeFor, specKey } from './discovery.js';
import { unless } from './errors.js';
import { Lookup } from './lookup.js';

/** Finds the AMIs that a class selects. */
export class Images {
  private readonly known: Lookup<ImageCandidate[]>;

  constructor(
    private readonly aws: Aws,
    private readonly cluster: ClusterFacts,
  ) {
    this.known = new Lookup(maxAgeFor(aws.settings.amiRefreshIntervalMs));
  }

  async resolve(nodeClass: EC2NodeClass): Promise<{ amis: ResolvedImage[]; verdict: Verdict }> {
    const alias = aliasOf(nodeClass);
    const version = alias ? await this.cluster.kubernetesVersion() : '';
    const minAgeMs = minImageAgeMs(nodeClass);
    const selected = await this.known.fresh(`${specKey(nodeClass)}/${version}/${minAgeMs}`, () =>
      alias ? this.ofAlias(alias, version, minAgeMs) : this.ofTerms(nodeClass),
    );
    // What AWS publishes decides. The known range of versions only explains why nothing was found.
    const unsupported = alias && selected.length === 0 && whyUnsupported(alias, version);
    if (unsupported) return { amis: [], verdict: unmet('UnsupportedAlias', unsupported) };
    return chooseImages(nodeClass, selected, await this.stillThere(heldImages(nodeClass)), Date.now());
  }

  private async ofAlias(alias: string, kubernetesVersion: string, minAgeMs: number): Promise<ImageCandidate[]> {
    const parameters = aliasParameters(alias, kubernetesVersion);
    const ids = await Promise.all(parameters.map(({ name }) => this.imageIdIn(name)));
    const images = await this.withIds(ids);
    const candidates = parameters.map(async ({ variants }, index) => {
      const image = images.find(({ ImageId }) => ImageId === ids[index]);
      if (!image) return [];
      // If releases come more often than the minimum age, the latest is never old enough.
      const looksBack =
        versionOfAlias(alias) === 'latest' && minAgeMs > 0 && publishedAtMs(image) + minAgeMs > Date.now();
      const earlier = looksBack ? await this.releasesBefore(image) : [];
      return [image, ...earlier].flatMap((each) => candidatesOf(each, variants));
    });
    return (await Promise.all(candidates)).flat();
  }

  private async ofTerms(nodeClass: EC2NodeClass): Promise<ImageCandidate[]> {
    const ids = nodeClass.spec.amiSelectorTerms.map(
      async ({ id, ssmParameter }) => id || (ssmParameter && (await this.imageIdIn(ssmParameter))),
    );
    const named = await this.withIds(await Promise.all(ids));
    const searched = await Promise.all(imageSearches(nodeClass).map((search) => this.describe(search)));
    return [named, ...searched].flat().flatMap((image) => candidatesOf(image));
  }

  private async releasesBefore(latest: Image): Promise<Image[]> {
    const pattern = releasePattern(latest);
    if (!pattern || !latest.OwnerId) return [];
    const releases = await this.describe({ Owners: [latest.OwnerId], Filters: [filter('name', pattern)] });
    return releases.filter((image) => publishedAtMs(image) < publishedAtMs(latest));
  }

  private async stillThere(amis: ResolvedImage[]): Promise<ImageCandidate[]> {
    const images = await this.withIds(amis.map(({ id }) => id));
    return amis.flatMap(({ id, requirements }) =>
      images.filter(({ ImageId }) => ImageId === id).map((image) => ({ image, requirements })),
    );
  }

  /** Only a missing parameter is skipped. Any other error would pass for an image that is gone. */
  private async imageIdIn(Name: string): Promise<string | undefined> {
    const reply = await unless(/^Parameter(Version)?NotFound$/, this.aws.ssm.send(new GetParameterCommand({ Name })));
    return reply?.Parameter?.Value;
  }

  private async withIds(values: (string | undefined)[]): Promise<Image[]> {
    const ids = new Set(values.flatMap((value) => (value?.startsWith('ami-') ? value : [])));
    return ids.size > 0 ? this.describe({ Filters: [filter('image-id', ...ids)] }) : [];
  }

  private describe({ Owners, Filters = [] }: DescribeImagesRequest): Promise<Image[]> {
    const query = { Owners, Filters: [...Filters, filter('state', 'available')], IncludeDeprecated: true };
    return allPages(paginateDescribeImages({ client: this.aws.ec2, pageSize: 1000 }, query), (page) => page.Images);
  }
}
