import { errorMessage } from '../errors';
import type { Request, ServiceMessage, ServiceSettings, Usage } from './protocol';
import { type Failure, type Outcome, ServiceProcess } from './service-process';
import type { SymbolizerOptions } from './symbolizer';

interface Waiting {
  readonly request: Request;
  readonly resolve: (outcome: Outcome | undefined) => void;
}

const DEFAULT_PATIENCE_MS = 30_000;
const MAX_FAILED_STARTS = 3;

/** Feeds requests to the child, urgent ones first, and starts a new child when the last one is gone. */
export class RequestQueue {
  private readonly urgent: Waiting[] = [];
  private readonly ordinary: Waiting[] = [];
  private service: ServiceProcess | undefined;
  private earlierCpuNs = 0;
  private failedStarts = 0;
  private busy = false;
  private closed = false;

  constructor(
    private readonly settings: ServiceSettings,
    private readonly options: SymbolizerOptions,
  ) {
    this.start();
  }

  /** Resolves to undefined when there is no child to ask any more. */
  send(request: Request, urgent: boolean): Promise<Outcome | undefined> {
    return new Promise((resolve) => {
      (urgent ? this.urgent : this.ordinary).push({ request, resolve });
      if (!this.busy) void this.drain();
    });
  }

  usage(): Usage & { pid?: number } {
    const { cpuNs = 0, memoryBytes = 0 } = this.service?.usage ?? {};
    return { cpuNs: this.earlierCpuNs + cpuNs, memoryBytes, pid: this.service?.pid };
  }

  async close(): Promise<void> {
    this.closed = true;
    await this.service?.stop();
  }

  private async drain(): Promise<void> {
    this.busy = true;
    for (let next = this.next(); next; next = this.next()) {
      const outcome = await this.runningService()?.ask(next.request);
      next.resolve(this.closed ? undefined : outcome);
    }
    this.busy = false;
  }

  private next(): Waiting | undefined {
    return this.urgent.shift() ?? this.ordinary.shift();
  }

  private runningService(): ServiceProcess | undefined {
    if (this.closed) return undefined;
    if (this.service?.end) {
      const { end, usage } = this.service;
      this.earlierCpuNs += usage.cpuNs;
      this.service = undefined;
      this.noteEnd(end);
    }
    if (!this.service && !this.closed) this.start();
    return this.service;
  }

  private start(): void {
    try {
      const patienceMs = this.options.patienceMs ?? DEFAULT_PATIENCE_MS;
      this.service = new ServiceProcess(this.settings, patienceMs, (message) => this.onEvent(message));
    } catch (error) {
      this.noteEnd({ kind: 'unstarted', detail: errorMessage(error) });
    }
  }

  private noteEnd({ kind, detail }: Failure): void {
    this.failedStarts = kind === 'unstarted' ? this.failedStarts + 1 : 0;
    if (kind === 'killed') {
      this.options.onNotice({ message: `The process that reads symbols was killed (${detail}) and started again.` });
    } else if (this.failedStarts === MAX_FAILED_STARTS) {
      this.closed = true;
      this.options.onNotice({
        message: `The process that reads symbols cannot start (${detail}), so stacks are cut short and have no names.`,
        fix: 'Check the limits on processes and memory, or install wallprof again.',
      });
    }
  }

  private onEvent(message: ServiceMessage): void {
    if (message.kind === 'notice') this.options.onNotice(message.notice);
    else if (message.kind === 'betterNames') this.options.onBetterNames?.(message.fileId);
  }
}
