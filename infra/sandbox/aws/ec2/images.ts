import type { DescribeImagesRequest, DescribeImagesResult, Image as Ec2Image } from '@aws-sdk/client-ec2';
import type { BlockDevice, Image } from '../account.js';
import { AwsError } from '../aws-error.js';
import type { Actions } from '../cloud.js';
import { ACCOUNT_ID, isWellFormedId } from '../ids.js';
import { tagList } from '../tags.js';
import { list, notFound, type Listing } from './listing.js';

export const AMAZON_OWNER_ID = '602401143452';

export function ownerIdOf(owner: string): string {
  return owner === 'self' ? ACCOUNT_ID : owner === 'amazon' ? AMAZON_OWNER_ID : owner;
}

export const isWindows = ({ family }: Image): boolean => family.startsWith('Windows');
const ownerAlias = ({ ownerId }: Image): string | undefined => (ownerId === AMAZON_OWNER_ID ? 'amazon' : undefined);

/** The root device comes first. */
export function imageDevices(image: Image): [BlockDevice, ...BlockDevice[]] {
  const device = (deviceName: string, sizeGiB: number): BlockDevice => ({
    deviceName,
    sizeGiB,
    volumeType: 'gp2',
    encrypted: false,
  });
  if (isWindows(image)) return [device('/dev/sda1', 50)];
  if (image.family === 'Bottlerocket') return [device('/dev/xvda', 2), device('/dev/xvdb', 20)];
  return [device('/dev/xvda', 20)];
}

export const images: Listing<Image> = {
  keyOf: ({ id }) => id,
  tagsOf: ({ tags }) => tags,
  fields: {
    'image-id': ({ id }) => id,
    name: ({ name }) => name,
    architecture: ({ architecture }) => architecture,
    'owner-id': ({ ownerId }) => ownerId,
    'owner-alias': ownerAlias,
    'creation-date': ({ creationDate }) => creationDate,
    state: () => 'available',
  },
  pageSizes: [5, 1000],
  notFound: (ids) => {
    const malformed = ids.find((id) => !isWellFormedId('ami', id));
    if (malformed === undefined) return notFound('InvalidAMIID.NotFound', 'image id')(ids);
    return new AwsError('InvalidAMIID.Malformed', `Invalid id: "${malformed}" (expecting "ami-...")`);
  },
};

function describe(image: Image): Ec2Image {
  const devices = imageDevices(image);
  return {
    ImageId: image.id,
    Name: image.name,
    State: 'available',
    Architecture: image.architecture,
    OwnerId: image.ownerId,
    ImageOwnerAlias: ownerAlias(image),
    Public: image.ownerId !== ACCOUNT_ID,
    CreationDate: image.creationDate,
    DeprecationTime: image.deprecationTime,
    PlatformDetails: isWindows(image) ? 'Windows' : 'Linux/UNIX',
    VirtualizationType: 'hvm',
    RootDeviceType: 'ebs',
    RootDeviceName: devices[0].deviceName,
    BlockDeviceMappings: devices.map(({ deviceName, sizeGiB }) => ({
      DeviceName: deviceName,
      Ebs: { VolumeSize: sizeGiB, VolumeType: 'gp2', Encrypted: false, DeleteOnTermination: true },
    })),
    Tags: tagList(image.tags),
  };
}

export const imageActions = {
  DescribeImages({ account }, request: DescribeImagesRequest): DescribeImagesResult {
    const owners = request.Owners?.map(ownerIdOf);
    // A deprecated image still shows to its owner, and to whoever knows its id.
    const isHidden = ({ deprecationTime, ownerId }: Image): boolean =>
      deprecationTime !== undefined &&
      Date.parse(deprecationTime) <= Date.now() &&
      ownerId !== ACCOUNT_ID &&
      !request.IncludeDeprecated &&
      !request.ImageIds;
    const shown = [...account.images.values()].filter(
      (image) => (owners?.includes(image.ownerId) ?? true) && !isHidden(image),
    );
    const { page, NextToken } = list(images, shown, request, request.ImageIds);
    return { Images: page.map(describe), NextToken };
  },
} satisfies Actions;
