// Draws a screen that `tmux capture-pane -e` has printed as a PNG, with headless Chromium.
import { chromium } from 'playwright-core';
import stringWidth from 'string-width';

const LOOKS = { dark: { fg: '#d5d9df', bg: '#14161a' }, light: { fg: '#1f2328', bg: '#ffffff' } };
const SWITCHES = { 1: { bold: true }, 2: { dim: true }, 4: { underline: true }, 7: { inverse: true } };
const RESETS = {
  22: { bold: false, dim: false },
  24: { underline: false },
  27: { inverse: false },
  39: { fg: undefined },
  49: { bg: undefined },
};

function paletteColor(index) {
  if (index >= 232) return Array(3).fill(8 + 10 * (index - 232));
  return [36, 6, 1].map((unit) => [0, 95, 135, 175, 215, 255][Math.floor((index - 16) / unit) % 6]);
}

function restyled(before, parameters) {
  const codes = parameters.split(';').map(Number);
  let style = before;
  for (let code = codes.shift(); code !== undefined; code = codes.shift()) {
    if (code === 38 || code === 48) {
      const color = codes.shift() === 2 ? codes.splice(0, 3) : paletteColor(codes.shift());
      style = { ...style, [code === 38 ? 'fg' : 'bg']: `rgb(${color})` };
    } else {
      style = code === 0 ? {} : { ...style, ...SWITCHES[code], ...RESETS[code] };
    }
  }
  return style;
}

function cellsOf(capture) {
  const cells = [];
  let [x, y, style] = [0, 0, {}];
  for (const [at, piece] of capture.split('\x1b[').entries()) {
    const textStart = at === 0 ? 0 : piece.indexOf('m') + 1;
    if (at > 0) style = restyled(style, piece.slice(0, textStart - 1));
    for (const character of piece.slice(textStart)) {
      if (character === '\n') {
        [x, y] = [0, y + 1];
      } else {
        cells.push({ x, y, character, width: stringWidth(character), ...style });
        x += stringWidth(character);
      }
    }
  }
  return cells;
}

// Runs in the page. Blocks and rules are drawn to the edges of their cells, as terminals draw them.
function paint({ cells, columns, rows, look, scale }) {
  const [width, height, margin] = [9, 19, 10];
  const canvas = document.createElement('canvas');
  canvas.width = (columns * width + 2 * margin) * scale;
  canvas.height = (rows * height + 2 * margin) * scale;
  const pen = canvas.getContext('2d');
  pen.scale(scale, scale);
  pen.fillStyle = look.bg;
  pen.fillRect(0, 0, canvas.width, canvas.height);
  for (const cell of cells) {
    const { character, fg = look.fg, bg = look.bg } = cell;
    const [left, top] = [margin + cell.x * width, margin + cell.y * height];
    const fill = (x, y, across, down) => pen.fillRect(left + x, top + y, across, down);
    pen.globalAlpha = 1;
    pen.fillStyle = cell.inverse ? fg : bg;
    fill(0, 0, width * cell.width, height);
    pen.fillStyle = cell.inverse ? bg : fg;
    pen.globalAlpha = cell.dim ? 0.55 : 1;
    const [rise, reach] = ['▁▂▃▄▅▆▇█', '▏▎▍▌▋▊▉'].map((blocks) => (blocks.indexOf(character) + 1) / 8);
    if (rise > 0) fill(0, Math.round(height * (1 - rise)), width, height - Math.round(height * (1 - rise)));
    else if (reach > 0) fill(0, 0, Math.round(width * reach), height);
    else if (character === '─' || character === '━') fill(0, 9, width, character === '─' ? 1 : 3);
    else if (character === '╸') fill(0, 9, width / 2, 3);
    else if (character === '│' || character === '┃') fill(4, 0, character === '│' ? 1 : 3, height);
    else if (character === '┴') {
      fill(0, 9, width, 1);
      fill(4, 0, 1, 9);
    } else if (character === '░' || character === '▒') {
      pen.globalAlpha *= character === '░' ? 0.25 : 0.5;
      fill(0, 0, width, height);
    } else {
      pen.font = `${cell.bold ? 'bold ' : ''}15px "DejaVu Sans Mono", monospace`;
      pen.fillText(character, left, top + 14.5);
    }
    if (cell.underline) fill(0, height - 2, width, 1);
  }
  return canvas.toDataURL().split(',')[1];
}

/** Each screen is `{ capture, columns, rows, background, scale }`. Returns a PNG for each. */
export async function drawScreens(screens) {
  const browser = await chromium.launch({ executablePath: process.env.CHROMIUM ?? '/usr/bin/chromium' });
  try {
    const page = await browser.newPage();
    const pictures = [];
    for (const { capture, columns, rows, background = 'dark', scale = 1 } of screens) {
      const screen = { cells: cellsOf(capture), columns, rows, look: LOOKS[background], scale };
      pictures.push(Buffer.from(await page.evaluate(paint, screen), 'base64'));
    }
    return pictures;
  } finally {
    await browser.close();
  }
}
