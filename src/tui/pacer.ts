import { EventEmitter } from 'node:events';
import { type Size, span } from './drawing/line';
import type { Theme } from './drawing/theme';
import { MAX_STEPS } from './model/derived';
import type { Frame, Screen } from './screen';
import type { Input } from './terminal/input';

export interface PacedScreen extends Screen {
  /** Whether this input may set off a pass over a large profile. */
  mayTakeLong(input: Input): boolean;
  /** Works out a little of what this input needs, and returns whether that was all. */
  workToward(input: Input, size: Size): boolean;
  /** Works out one thing that a later key is likely to need. False when nothing is left. */
  prepare(size: Size, theme: Theme): boolean;
}

const QUIET_MS = 500;

/** Keeps a screen responsive on a large profile: it says at once that a slow key was seen, and works ahead in pauses. */
export class Pacer extends EventEmitter<{ change: [] }> implements Screen {
  private readonly waiting: Input[] = [];
  private stepCount = 0;
  private last?: { frame: Frame; size: Size };
  private catchingUp?: NodeJS.Immediate;
  private pause?: NodeJS.Timeout;

  constructor(private readonly screen: PacedScreen) {
    super();
    screen.on('change', () => this.emit('change'));
  }

  handle(input: Input, size: Size): void {
    clearTimeout(this.pause);
    if (this.waiting.length === 0 && !this.screen.mayTakeLong(input)) {
      this.screen.handle(input, size);
    } else {
      this.waiting.push(input);
      this.emit('change');
    }
  }

  draw(size: Size, theme: Theme): Frame {
    if (this.waiting.length > 0) {
      // By then this frame has been painted.
      this.catchingUp ??= setImmediate(() => this.catchUp(size));
      if (this.last?.size.width === size.width && this.last.size.height === size.height) {
        const { frame } = this.last;
        const keys = this.waiting.length > 1 ? `${this.waiting.length} keys ` : '';
        return { ...frame, footer: { ...frame.footer, right: [span(` working… ${keys}`, theme.chip)] } };
      }
    }
    this.last = { frame: this.screen.draw(size, theme), size };
    this.prepareAfter(QUIET_MS, size, theme);
    return this.last.frame;
  }

  private catchUp(size: Size): void {
    const { screen, waiting } = this;
    this.catchingUp = undefined;
    for (let [input] = waiting; input; [input] = waiting) {
      if (++this.stepCount < MAX_STEPS && !screen.workToward(input, size)) {
        this.catchingUp = setImmediate(() => this.catchUp(size));
        return;
      }
      this.stepCount = 0;
      waiting.shift();
      screen.handle(input, size);
    }
  }

  private prepareAfter(delayMs: number, size: Size, theme: Theme): void {
    clearTimeout(this.pause);
    this.pause = setTimeout(
      () => this.screen.prepare(size, theme) && this.prepareAfter(1, size, theme),
      delayMs,
    ).unref();
  }
}
