/** `0xRRGGBB`. */
export type Rgb = number;

export interface Style {
  readonly fg?: Rgb;
  readonly bg?: Rgb;
  readonly bold?: boolean;
  readonly dim?: boolean;
  readonly underline?: boolean;
  readonly inverse?: boolean;
}

/** Shades of one hue, so that neighbouring rows differ. Kernel frames take the muted ones. */
export interface Shades {
  readonly user: readonly Rgb[];
  readonly kernel: readonly Rgb[];
}

export interface FlamePalette {
  /** Indexed by state. */
  readonly states: readonly Shades[];
  /** Frames that only lead to the zoomed one, markers, and frames that a search passed over. */
  readonly neutral: Rgb;
  readonly neutralText: Rgb;
  readonly text: Rgb;
  /** The line between two frames. */
  readonly seam: Rgb;
  readonly match: Rgb;
  readonly cursor: Style;
  /** From a small change to a large one. */
  readonly grown: readonly Rgb[];
  readonly shrunk: readonly Rgb[];
}

/** Plain text keeps the terminal's own colours. */
export interface Theme {
  readonly muted: Style;
  readonly faint: Style;
  readonly strong: Style;
  readonly accent: Style;
  readonly key: Style;
  readonly good: Style;
  readonly warning: Style;
  readonly bad: Style;
  readonly shrunk: Style;
  readonly alarm: Style;
  readonly activeTab: Style;
  readonly chip: Style;
  readonly cursor: Style;
  readonly match: Style;
  /** Indexed by state. */
  readonly states: readonly Style[];
  /** What bars are made of. They differ in height or weight, so that colour is never all that tells states apart. */
  readonly stateGlyphs: readonly string[];
  /** Behind a timeline's cells while their thread waits: two of each, for neighbouring lanes. */
  readonly laneTints?: Readonly<Record<'runnable' | 'blocked' | 'lock', readonly Rgb[]>>;
  readonly band: Style;
  /** Absent without colour. */
  readonly flame?: FlamePalette;
}

export const PLAIN: Style = {};

// Orange, violet and blue stay apart under the common kinds of colour blindness.
const STATE_SHADES: readonly Shades[] = [
  { user: [0xffb873, 0xfc9b55], kernel: [0xd9b291, 0xcb9a76] },
  { user: [0xe4b2fb, 0xd591f2], kernel: [0xb894cc, 0xb08cc4] },
  { user: [0x8cc6ff, 0x64aaf7], kernel: [0xa3bddc, 0x84a3c9] },
];

const FLAME_FILLS = {
  states: STATE_SHADES,
  text: 0x14161a,
  match: 0xffe95c,
  grown: [0xf2cfcb, 0xf7a8a0, 0xfa7d72],
  shrunk: [0xc9ddf5, 0x9cc5fa, 0x68aaff],
};

const BAR_HEIGHTS = ['▇', '▅', '▃'];

export const DARK: Theme = {
  muted: { fg: 0x9097a1 },
  faint: { fg: 0x565c66 },
  strong: { bold: true },
  accent: { fg: 0x5fd7d7 },
  key: { fg: 0x5fd7d7, bold: true },
  good: { fg: 0x7fd47f },
  warning: { fg: 0xf2cc60 },
  bad: { fg: 0xff7b72 },
  shrunk: { fg: 0x6cb2ff },
  alarm: { fg: 0xffffff, bg: 0xc21f1f, bold: true },
  activeTab: { fg: 0x14161a, bg: 0x5fd7d7, bold: true },
  chip: { fg: 0xf2cc60, bg: 0x33363c },
  cursor: { bg: 0x383c44, bold: true },
  match: { fg: 0x14161a, bg: 0xffe95c },
  states: [{ fg: 0xffa25c }, { fg: 0xdc9cf7 }, { fg: 0x6cb2ff }],
  stateGlyphs: BAR_HEIGHTS,
  laneTints: { runnable: [0x875faf, 0x7a55a3], blocked: [0x1d5aa0, 0x184a80], lock: [0x62abf7, 0x55a0f0] },
  band: { bg: 0x262a31 },
  flame: {
    ...FLAME_FILLS,
    neutral: 0x42464e,
    neutralText: 0xc5cad1,
    seam: 0x14161a,
    cursor: { fg: 0x000000, bg: 0xffffff, bold: true },
  },
};

export const LIGHT: Theme = {
  muted: { fg: 0x656b74 },
  faint: { fg: 0xb0b5bc },
  strong: { bold: true },
  accent: { fg: 0x007a85 },
  key: { fg: 0x007a85, bold: true },
  good: { fg: 0x1a7f37 },
  warning: { fg: 0x8f5f00 },
  bad: { fg: 0xcf222e },
  shrunk: { fg: 0x1268d3 },
  alarm: { fg: 0xffffff, bg: 0xc21f1f, bold: true },
  activeTab: { fg: 0xffffff, bg: 0x007a85, bold: true },
  chip: { fg: 0x6b4700, bg: 0xfff1c2 },
  cursor: { bg: 0xe0e3e8, bold: true },
  match: { fg: 0x14161a, bg: 0xffe95c },
  states: [{ fg: 0xd45d00 }, { fg: 0x9a3fd1 }, { fg: 0x1268d3 }],
  stateGlyphs: BAR_HEIGHTS,
  laneTints: { runnable: [0xe2c2f7, 0xd7aff5], blocked: [0xc2deff, 0xa8cffd], lock: [0x3d8bea, 0x2f7fe0] },
  band: { bg: 0xeceef1 },
  flame: {
    ...FLAME_FILLS,
    neutral: 0xdcdfe4,
    neutralText: 0x4a4f57,
    seam: 0xffffff,
    cursor: { fg: 0xffffff, bg: 0x22252b, bold: true },
  },
};

export const MONOCHROME: Theme = {
  muted: PLAIN,
  faint: { dim: true },
  strong: { bold: true },
  accent: { bold: true },
  key: { bold: true },
  good: PLAIN,
  warning: { bold: true },
  bad: { bold: true },
  shrunk: PLAIN,
  alarm: { inverse: true, bold: true },
  activeTab: { inverse: true, bold: true },
  chip: { underline: true },
  cursor: { inverse: true },
  match: { underline: true, bold: true },
  states: [PLAIN, PLAIN, PLAIN],
  stateGlyphs: ['█', '▒', '░'],
  band: PLAIN,
};
