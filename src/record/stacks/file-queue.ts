/** Works on a few files at a time, and first on those that most stacks wait for. */
export class FileQueue {
  private readonly waiting = new Map<number, { demand: number; readonly begin: () => void }>();
  private runningCount = 0;

  constructor(private readonly mostAtOnce: number) {}

  async run<Result>(fileId: number, work: () => Promise<Result>): Promise<Result> {
    await new Promise<void>((begin) => {
      this.waiting.set(fileId, { demand: 0, begin });
      this.beginNext();
    });
    try {
      return await work();
    } finally {
      this.runningCount--;
      this.beginNext();
    }
  }

  noteDemand(fileId: number): void {
    const entry = this.waiting.get(fileId);
    if (entry) entry.demand++;
  }

  private beginNext(): void {
    if (this.runningCount === this.mostAtOnce || this.waiting.size === 0) return;
    const [fileId, { begin }] = [...this.waiting].reduce((best, each) =>
      each[1].demand > best[1].demand ? each : best,
    );
    this.waiting.delete(fileId);
    this.runningCount++;
    begin();
  }
}
