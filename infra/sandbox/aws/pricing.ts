import type { Filter, GetProductsRequest } from '@aws-sdk/client-pricing';
import { AwsError } from './aws-error.js';
import type { Actions, Cloud } from './cloud.js';
import { digest } from './ids.js';
import { pageOf } from './paging.js';

interface Product {
  sku: string;
  productFamily: string;
  attributes: Record<string, string>;
  price: number;
}

const WINDOWS_LICENSE_PER_VCPU = 0.046;

/** Each type is listed for Windows too, as on AWS, so that a query with too few filters reads wrong prices. */
function products({ instanceTypes, settings, region }: Cloud): Product[] {
  return [...instanceTypes].flatMap(([instanceType, { BareMetal, VCpuInfo }]) => {
    const linuxPrice = settings.catalog.onDemandPrices[instanceType];
    if (linuxPrice === undefined) return [];
    const prices = {
      Linux: linuxPrice,
      Windows: linuxPrice + WINDOWS_LICENSE_PER_VCPU * (VCpuInfo?.DefaultVCpus ?? 0),
    };
    return Object.entries(prices).map(([operatingSystem, price]) => ({
      sku: digest(`${instanceType}/${operatingSystem}`).slice(0, 16).toUpperCase(),
      productFamily: BareMetal ? 'Compute Instance (bare metal)' : 'Compute Instance',
      price,
      attributes: {
        instanceType,
        operatingSystem,
        servicecode: 'AmazonEC2',
        regionCode: region,
        preInstalledSw: 'NA',
        capacitystatus: 'Used',
        marketoption: 'OnDemand',
        tenancy: BareMetal ? 'Dedicated' : 'Shared',
      },
    }));
  });
}

function matches({ productFamily, attributes }: Product, { Field = '', Value = '' }: Filter): boolean {
  return Object.entries({ ...attributes, productFamily }).some(
    ([name, value]) => name.toLowerCase() === Field.toLowerCase() && value.toLowerCase() === Value.toLowerCase(),
  );
}

function priceListEntry({ price, ...product }: Product): string {
  const term = `${product.sku}.JRTCKXETXF`;
  const dimension = { unit: 'Hrs', beginRange: '0', endRange: 'Inf', pricePerUnit: { USD: price.toFixed(10) } };
  return JSON.stringify({
    serviceCode: 'AmazonEC2',
    product,
    terms: { OnDemand: { [term]: { sku: product.sku, priceDimensions: { [`${term}.6YS6EN2CT7`]: dimension } } } },
  });
}

export const pricingActions = {
  GetProducts(cloud, { ServiceCode, Filters = [], ...request }: GetProductsRequest): object {
    if (ServiceCode !== 'AmazonEC2' || Filters.some(({ Type }) => Type !== 'TERM_MATCH')) {
      throw new AwsError('InvalidParameterException', 'Only TERM_MATCH filters on AmazonEC2 are simulated.');
    }
    const found = products(cloud).filter((product) => Filters.every((filter) => matches(product, filter)));
    const { page, NextToken } = pageOf(found, ({ sku }) => sku, request, [1, 100]);
    return { FormatVersion: 'aws_v1', PriceList: page.map(priceListEntry), NextToken };
  },
} satisfies Actions;
