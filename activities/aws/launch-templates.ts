import {
  CreateLaunchTemplateCommand,
  DeleteLaunchTemplateCommand,
  paginateDescribeLaunchTemplates,
  type DescribeLaunchTemplatesRequest,
  type LaunchTemplate as DescribedTemplate,
} from '@aws-sdk/client-ec2';
import pLimit from 'p-limit';
import { labelOf } from '../../core/api/metadata.js';
import { LABELS } from '../../core/api/names.js';
import type { NodeClaim } from '../../core/api/nodeclaim.js';
import type { EC2NodeClass } from '../../core/api/nodeclass.js';
import { TEMPLATE_PREFIX, type LaunchTemplate } from '../../core/ec2/launch-template.js';
import { filter } from '../../core/ec2/selectors.js';
import { fromTagList, hasOwnershipTags, TAGS, toTagList } from '../../core/ec2/tags.js';
import { ExpiringCache } from '../expiring-cache.js';
import { forEachSettled } from '../for-each-settled.js';
import { allPages, type Aws } from './clients.js';
import { unless } from './errors.js';
import { Lookup } from './lookup.js';
import { periodMs } from './settings.js';

const NOT_FOUND = /^InvalidLaunchTemplate(Name|Id)\.NotFound/;
const CONCURRENT_CALLS = 8;
/** EC2 holds no more in a region. */
const MAX_TEMPLATES = 5000;

export class LaunchTemplates {
  private readonly existing: Lookup<void>;
  /** The class's name, by the names of the templates that this process has used lately. */
  private readonly recentlyUsed: ExpiringCache<string>;
  private readonly limit = pLimit(CONCURRENT_CALLS);

  constructor(private readonly aws: Aws) {
    this.existing = new Lookup(aws.settings.refreshIntervalMs);
    this.recentlyUsed = new ExpiringCache({ max: MAX_TEMPLATES, ttl: periodMs(aws.settings, 'unusedTemplate') });
  }

  ensure(template: LaunchTemplate): Promise<void> {
    const { name, tags, data } = template;
    this.recentlyUsed.set(name, tags[TAGS.nodeClass] ?? '');
    return this.existing.fresh(name, () =>
      this.limit(async () => {
        // EC2 allows many more reads than writes.
        if ((await unless(NOT_FOUND, this.describe({ LaunchTemplateNames: [name] })))?.length) return;
        const command = new CreateLaunchTemplateCommand({
          LaunchTemplateName: name,
          LaunchTemplateData: data,
          TagSpecifications: [{ ResourceType: 'launch-template', Tags: toTagList(tags) }],
        });
        await unless(/^InvalidLaunchTemplateName\.AlreadyExists/, this.aws.ec2.send(command));
      }),
    );
  }

  forget(name: string): void {
    this.existing.forget(name);
  }

  async removeOfClass({ metadata }: EC2NodeClass): Promise<void> {
    const listed = (await this.owned()).filter(({ Tags }) => fromTagList(Tags)[TAGS.nodeClass] === metadata.name);
    // The listing may not show the newest yet.
    const recent = [...this.recentlyUsed].filter(([, className]) => className === metadata.name).map(([name]) => name);
    const names = new Set([...listed.map(({ LaunchTemplateName = '' }) => LaunchTemplateName), ...recent]);
    await Promise.all([...names].map((name) => this.remove(name)));
  }

  async removeAll(): Promise<void> {
    await Promise.all((await this.owned()).map(({ LaunchTemplateName = '' }) => this.remove(LaunchTemplateName)));
  }

  /**
   * Another replica may be about to use any template of a pool with a claim that has no instance yet, so those stay.
   * A launch that loses its template all the same is rejected, and makes it again.
   */
  async collect(claims: readonly NodeClaim[]): Promise<void> {
    const launchingPools = new Set(
      claims.filter(({ status }) => !status?.providerID).map((claim) => labelOf(claim, LABELS.nodePool) ?? ''),
    );
    const bornBeforeMs = Date.now() - periodMs(this.aws.settings, 'unusedTemplate');
    await forEachSettled(await this.owned(), async ({ LaunchTemplateName: name = '', CreateTime, Tags }) => {
      const isWanted = this.recentlyUsed.has(name) || launchingPools.has(fromTagList(Tags)[TAGS.nodePool] ?? '');
      if (!isWanted && (CreateTime?.getTime() ?? Infinity) < bornBeforeMs) await this.remove(name);
    });
  }

  private async owned(): Promise<DescribedTemplate[]> {
    const { clusterName } = this.aws.settings;
    const tagged = await this.describe({ Filters: [filter(`tag:${TAGS.cluster}`, clusterName)], MaxResults: 200 });
    return tagged.filter(
      ({ LaunchTemplateName, Tags }) =>
        LaunchTemplateName?.startsWith(TEMPLATE_PREFIX) && hasOwnershipTags(fromTagList(Tags), clusterName),
    );
  }

  private async remove(name: string): Promise<void> {
    await this.limit(() =>
      unless(NOT_FOUND, this.aws.ec2.send(new DeleteLaunchTemplateCommand({ LaunchTemplateName: name }))),
    );
    this.forget(name);
    this.recentlyUsed.delete(name);
  }

  private describe(query: DescribeLaunchTemplatesRequest): Promise<DescribedTemplate[]> {
    return allPages(paginateDescribeLaunchTemplates({ client: this.aws.ec2 }, query), (page) => page.LaunchTemplates);
  }
}
