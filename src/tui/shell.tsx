import { Writable } from 'node:stream';
import { Box, render, Text } from 'ink';
import { type ReactElement, useEffect, useLayoutEffect, useReducer } from 'react';
import type { Bar } from './drawing/bar';
import { lineWidth } from './drawing/line';
import { DARK, LIGHT, MONOCHROME, type Theme } from './drawing/theme';
import type { Frame, Screen } from './screen';
import { type ColorLevel, toAnsi } from './terminal/colors';
import type { Input } from './terminal/input';
import type { Display } from './terminal/terminal';

function themeOf(display: Display): Theme {
  if (display.colorLevel === 'none') return MONOCHROME;
  return display.lightBackground ? LIGHT : DARK;
}

/**
 * Takes Ink's frames in place of the terminal. Ink builds an object for each cell and repaints everything, which at
 * 250x70 takes longer than a key may. So it lays out the bars, and the pane's rows go in between them from here.
 */
class Compositor extends Writable {
  private bars: readonly string[] = [];

  constructor(private readonly display: Display) {
    super({ decodeStrings: false });
  }

  get columns(): number {
    return this.display.size.width;
  }

  override _write(frame: string, _encoding: string, done: () => void): void {
    this.bars = frame.split('\n');
    done();
  }

  paint({ header, body }: Frame): void {
    const rows = [...this.bars];
    rows.splice(header.length, 0, ...body.map((line) => toAnsi(line, this.display.colorLevel)));
    this.display.paint(rows.slice(0, this.display.size.height));
  }
}

function BarRow({ bar, colorLevel }: { bar: Bar; colorLevel: ColorLevel }): ReactElement {
  const right = bar.right ?? [];
  return (
    <Box height={1}>
      <Box flexGrow={1} flexBasis={0}>
        <Text wrap="truncate">{toAnsi(bar.left, colorLevel)}</Text>
      </Box>
      <Box width={lineWidth(right)} flexShrink={0}>
        <Text wrap="truncate">{toAnsi(right, colorLevel)}</Text>
      </Box>
    </Box>
  );
}

interface AppProps {
  readonly screen: Screen;
  readonly display: Display;
  readonly compositor: Compositor;
}

function App({ screen, display, compositor }: AppProps): ReactElement {
  const [, redraw] = useReducer((count: number) => count + 1, 0);
  useEffect(() => {
    const handle = (input: Input): void => screen.handle(input, display.size);
    screen.on('change', redraw);
    display.on('change', redraw).on('input', handle);
    return () => {
      screen.off('change', redraw);
      display.off('change', redraw).off('input', handle);
    };
  }, [screen, display]);

  const frame = screen.draw(display.size, themeOf(display));
  // Ink has written its part of this frame by the time that layout effects run.
  useLayoutEffect(() => compositor.paint(frame));
  return (
    <Box flexDirection="column" width={display.size.width}>
      {[...frame.header, frame.footer].map((bar, row) => (
        // biome-ignore lint/suspicious/noArrayIndexKey: a bar is known by its row alone
        <BarRow key={row} bar={bar} colorLevel={display.colorLevel} />
      ))}
    </Box>
  );
}

/** Shows a screen until `until` settles. An error in drawing ends it too. */
export async function showScreen<Result>(screen: Screen, display: Display, until: Promise<Result>): Promise<Result> {
  const compositor = new Compositor(display);
  // In debug mode Ink writes each whole frame at once, with no cursor movement, and under CI=true as well.
  const ink = render(<App screen={screen} display={display} compositor={compositor} />, {
    stdout: compositor as Writable as NodeJS.WriteStream,
    debug: true,
    patchConsole: false,
    isScreenReaderEnabled: false,
  });
  try {
    return await Promise.race([until, ink.waitUntilExit().then(() => until)]);
  } finally {
    ink.unmount();
  }
}
