/** The same numbers for the same seed, from the linear congruential generator of Numerical Recipes. */
export class Random {
  constructor(private state: number) {
    for (let warmUp = 0; warmUp < 8; warmUp++) this.fraction();
  }

  /** From 0 up to 1. */
  fraction() {
    this.state = (Math.imul(this.state, 1_664_525) + 1_013_904_223) >>> 0;
    return this.state / 2 ** 32;
  }

  below(bound: number) {
    return Math.floor(this.fraction() * bound);
  }

  pick<Item>(items: readonly Item[]) {
    return items[this.below(items.length)]!;
  }

  shuffled<Item>(items: readonly Item[]) {
    return items
      .map((item) => ({ item, place: this.fraction() }))
      .sort((one, other) => one.place - other.place)
      .map(({ item }) => item);
  }
}
