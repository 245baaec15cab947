export function providerIdOf({ zone, id }: { zone: string; id: string }): string {
  return `aws:///${zone}/${id}`;
}

/** Undefined for what is no EC2 instance, such as a Fargate or hybrid node. */
export function instanceIdOf(providerID: string | undefined): string | undefined {
  return /^aws:\/\/\/[^/]*\/(i-[0-9a-z]{1,64})$/.exec(providerID ?? '')?.[1];
}
