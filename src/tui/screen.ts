import type { EventEmitter } from 'node:events';
import type { Bar } from './drawing/bar';
import type { Line, Size } from './drawing/line';
import type { Theme } from './drawing/theme';
import type { Input } from './terminal/input';

/** The body has one line for each row between the header and the footer, none wider than the terminal. */
export interface Frame {
  readonly header: readonly Bar[];
  readonly body: readonly Line[];
  readonly footer: Bar;
}

/** What the shell shows: the profile or the list of targets. */
export interface Screen extends EventEmitter<{ change: [] }> {
  draw(size: Size, theme: Theme): Frame;
  handle(input: Input, size: Size): void;
}
