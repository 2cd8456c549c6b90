import { type ChildProcess, fork } from 'node:child_process';
import { distPath } from '../host/install-paths';
import type { Request, ServiceMessage, ServiceSettings, Usage } from './protocol';

export interface Failure {
  /** `killed` is from outside, so perhaps no fault of the request. `unstarted` is before it could take any. */
  readonly kind: 'error' | 'crashed' | 'killed' | 'hung' | 'unstarted';
  readonly detail: string;
}

export type Outcome = { readonly value: unknown } | { readonly failure: Failure };

const WATCHDOG_TICKS = 20;
/** Left alone, glibc raises this threshold after the first large free, and then keeps what is freed. */
const RETURN_FREED_MEMORY = { MALLOC_MMAP_THRESHOLD_: '131072' };
const OUTSIDE_SIGNALS: readonly string[] = ['SIGKILL', 'SIGTERM', 'SIGINT', 'SIGHUP'];

/** One life of the child process. It takes one request at a time. */
export class ServiceProcess {
  usage: Usage = { cpuNs: 0, memoryBytes: 0 };
  /** Set once the process is gone. */
  end: Failure | undefined;
  private readonly child: ChildProcess;
  private readonly ended: Promise<void>;
  private settle: ((outcome: Outcome) => void) | undefined;
  private ready = false;
  private hung = false;

  constructor(
    settings: ServiceSettings,
    private readonly patienceMs: number,
    onEvent: (message: ServiceMessage) => void,
  ) {
    // These are meant for other programs. Reading extra certificates alone doubles Node's start-up time.
    const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !name.startsWith('NODE_')));
    // A process group of its own keeps Ctrl-C away from it: the recording still needs names after that.
    this.child = fork(distPath('symbol-service.js'), [JSON.stringify(settings)], {
      detached: true,
      env: { ...env, ...RETURN_FREED_MEMORY },
      execArgv: [],
      serialization: 'advanced',
      stdio: ['ignore', 'ignore', 'ignore', 'ipc'],
    });
    this.child.on('message', (message: ServiceMessage) => {
      if (message.kind === 'ready') {
        this.ready = true;
      } else if (message.kind === 'answer') {
        this.usage = message.usage;
        this.settle?.({ value: message.value });
      } else if (message.kind === 'error') {
        this.settle?.({ failure: { kind: 'error', detail: message.message } });
      } else {
        onEvent(message);
      }
    });
    this.ended = new Promise((resolve) => {
      const finish = (failure: Failure): void => {
        this.end ??= failure;
        this.settle?.({ failure: this.end });
        resolve();
      };
      this.child.on('error', (error) => finish({ kind: 'unstarted', detail: error.message }));
      this.child.on('exit', (status, signal) => finish(this.explainExit(status, signal)));
    });
    this.child.unref();
    this.child.channel?.unref();
  }

  get pid(): number | undefined {
    return this.child.pid;
  }

  ask(request: Request): Promise<Outcome> {
    return new Promise((resolve) => {
      // Counting ticks, not time, keeps a profiler that was stopped for a while from seeing a hang.
      let ticks = 0;
      const watchdog = setInterval(() => {
        if (++ticks < WATCHDOG_TICKS) return;
        this.hung = true;
        this.child.kill('SIGKILL');
      }, this.patienceMs / WATCHDOG_TICKS);
      this.settle = (outcome) => {
        clearInterval(watchdog);
        this.settle = undefined;
        resolve(outcome);
      };
      // A failed send means that the child is gone, which its exit reports.
      if (this.child.connected) this.child.send(request, () => {});
    });
  }

  stop(): Promise<void> {
    this.child.ref();
    this.child.kill('SIGKILL');
    return this.ended;
  }

  private explainExit(status: number | null, signal: NodeJS.Signals | null): Failure {
    if (this.hung) return { kind: 'hung', detail: `no answer in ${this.patienceMs / 1000} s` };
    if (signal && OUTSIDE_SIGNALS.includes(signal)) return { kind: 'killed', detail: signal };
    return { kind: this.ready ? 'crashed' : 'unstarted', detail: signal ?? `exit status ${status}` };
  }
}
