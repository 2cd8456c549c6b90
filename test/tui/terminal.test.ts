import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { span } from '../../src/tui/drawing/line';
import { detectColorLevel, paletteIndex, toAnsi } from '../../src/tui/terminal/colors';
import { InputParser } from '../../src/tui/terminal/input';
import { RowPainter } from '../../src/tui/terminal/painter';

const keys = (...names) => names.map((key) => ({ type: 'key', key }));

describe('input', () => {
  const cases = [
    ['jjk', keys('j', 'j', 'k')],
    ['\x1b[A\x1bOB\x1b[1;5C\x1b[5~\x1b[Z', keys('up', 'down', 'right', 'page-up', 'shift-tab')],
    ['\r\t\x7f \x03é😀', keys('enter', 'tab', 'backspace', 'space', 'ctrl-c', 'é', '😀')],
    ['\x1b\x1bq', keys('escape', 'escape', 'q')],
    ['\x1b[15~\x1bOP\x1b[[A\x1b[?1;2c', []],
    [
      '\x1b[<0;12;5M\x1b[<32;14;5M\x1b[<0;14;5m\x1b[<65;1;1M',
      [
        { type: 'click', x: 11, y: 4 },
        { type: 'drag', x: 13, y: 4 },
        { type: 'wheel', direction: 1 },
      ],
    ],
    ['\x1b[200~quit\r\x1b[201~', [{ type: 'paste', text: 'quit\r' }]],
    ['\x1b]11;rgb:ffff/ffff/dddd\x1b\\j', [{ type: 'background', light: true }, ...keys('j')]],
    ['\x1b]11;rgb:1c/1c/1c\x07', [{ type: 'background', light: false }]],
  ] as const;

  it.each(cases)('reads %j', (text, events) => {
    expect(new InputParser().push(text)).toEqual(events);
  });

  it('reads the same however the text is cut', () => {
    const characters = [...cases.map(([text]) => text).join('')];
    fc.assert(
      fc.property(fc.nat(characters.length), (cut) => {
        const parser = new InputParser();
        const events = [characters.slice(0, cut), characters.slice(cut)].flatMap((part) => parser.push(part.join('')));
        expect(events).toEqual(cases.flatMap(([, expected]) => expected));
      }),
      { seed: 1, numRuns: 300 },
    );
  });

  it('takes a lone Esc for the key only after a pause', () => {
    const parser = new InputParser();
    expect(parser.push('\x1b')).toEqual([]);
    expect(parser.flush()).toEqual(keys('escape'));
  });
});

describe('colour', () => {
  it.each([
    [{ TERM: 'xterm-256color' }, '256'],
    [{ TERM: 'xterm-256color', COLORTERM: 'truecolor' }, 'true'],
    [{ COLORTERM: 'truecolor', NO_COLOR: '1' }, 'none'],
    [{ TERM: 'xterm', NO_COLOR: '' }, '256'],
    [{ TERM: 'vt100' }, 'none'],
  ])('of %j is %s', (env, level) => {
    expect(detectColorLevel(env)).toBe(level);
  });

  it('finds the nearest of the 256', () => {
    expect([0xff0000, 0x5fafff, 0x303030].map(paletteIndex)).toEqual([196, 75, 236]);
  });

  it('is written for each level', () => {
    const line = [span('a', { fg: 0xff0000, bold: true }), span('b')];
    expect(toAnsi(line, 'true')).toBe('\x1b[1m\x1b[38;2;255;0;0ma\x1b[0mb');
    expect(toAnsi(line, '256')).toBe('\x1b[1m\x1b[38;5;196ma\x1b[0mb');
    expect(toAnsi(line, 'none')).toBe('\x1b[1ma\x1b[0mb');
  });
});

it('paints only the rows that changed', () => {
  const painter = new RowPainter();
  painter.update(['one', 'two']);
  expect(painter.update(['one', 'two'])).toBe('');
  expect(painter.update(['one', 'three'])).toBe('\x1b[?2026h\x1b[2H\x1b[2Kthree\x1b[?2026l');
  painter.forget();
  expect(painter.update(['one', 'three'])).toContain('one');
});
