import type { Offer, Template } from './offers.js';

/** Follows whether the offers seen so far show as many values as the pool's `minValues` ask for. */
export class Variety {
  private readonly wanted: { key: string; minValues: number; seen: Set<string> }[];

  constructor({ minValues }: Template) {
    this.wanted = [...minValues].map(([key, minValues]) => ({ key, minValues, seen: new Set() }));
  }

  /** Returns whether the offer brought a value that was still needed. */
  add({ type }: Offer): boolean {
    let isNeeded = false;
    for (const { key, minValues, seen } of this.wanted) {
      const value = type.labels[key];
      if (value === undefined || seen.size >= minValues || seen.has(value)) continue;
      seen.add(value);
      isNeeded = true;
    }
    return isNeeded;
  }

  /** The first key that has too few values. */
  shortfall(): { key: string; minValues: number; seen: ReadonlySet<string> } | undefined {
    return this.wanted.find(({ minValues, seen }) => seen.size < minValues);
  }
}

export function varietyOf(template: Template, offers: Iterable<Offer>): Variety {
  const variety = new Variety(template);
  for (const offer of offers) {
    if (!variety.shortfall()) break;
    variety.add(offer);
  }
  return variety;
}
