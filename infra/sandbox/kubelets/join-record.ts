import { appendFileSync, existsSync, readFileSync } from 'node:fs';

/** The instances that have registered. It is kept on disk, so that a restart does not bring a deleted Node back. */
export class JoinRecord {
  private readonly ids: Set<string>;

  constructor(private readonly file: string) {
    this.ids = new Set(existsSync(file) ? readFileSync(file, 'utf8').split('\n') : []);
  }

  has(instanceId: string): boolean {
    return this.ids.has(instanceId);
  }

  add(instanceId: string): void {
    appendFileSync(this.file, `${instanceId}\n`);
    this.ids.add(instanceId);
  }
}
