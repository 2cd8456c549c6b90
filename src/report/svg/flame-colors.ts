import { STATE_NAMES } from '../../profile/model';
import type { BoxFacts } from './flame-labels';

type Rgb = readonly [number, number, number];

/** Indexed by state. All are light enough for black text, and differ in more than red and green. */
const STATE_COLORS: readonly Rgb[] = [
  [246, 146, 84],
  [240, 212, 84],
  [120, 172, 232],
];
const NEUTRAL: Rgb = [208, 208, 212];
const WHITE: Rgb = [250, 250, 250];
const GREW: Rgb = [240, 90, 80];
const SHRANK: Rgb = [90, 140, 240];

export interface LegendEntry {
  readonly name: string;
  readonly color: string;
}

function hex(color: Rgb, toward: Rgb = color, share = 0): string {
  const channels = color.map((value, at) => Math.round(value + (toward[at] - value) * share));
  return `#${channels.map((value) => value.toString(16).padStart(2, '0')).join('')}`;
}

/** From 0 to 1, and the same for a name wherever it appears, so that neighbours differ. */
function shadeOf(name: string): number {
  let hash = 0;
  for (let at = 0; at < name.length; at++) hash = (Math.imul(hash, 31) + name.charCodeAt(at)) >>> 0;
  return (hash % 101) / 100;
}

/** The colour of the state that has most of a box's time. Kernel functions are paler. */
export function stateColor(node: BoxFacts): string {
  if (node.kind === 'root' || node.kind === 'thread' || node.kind === 'process') return hex(NEUTRAL);
  const color = STATE_COLORS[node.states.indexOf(Math.max(...node.states))];
  return hex(color, WHITE, (node.kind === 'kernel' ? 0.42 : 0) + 0.22 * shadeOf(node.name));
}

/** White for no change, up to full red or blue for a change of `largest`. */
export function changeColor(delta: number, largest: number): string {
  return hex(WHITE, delta > 0 ? GREW : SHRANK, largest > 0 ? Math.sqrt(Math.min(1, Math.abs(delta) / largest)) : 0);
}

/** Indexed by state. */
export const STATE_LEGEND: readonly LegendEntry[] = STATE_NAMES.map((name, state) => {
  return { name, color: hex(STATE_COLORS[state]) };
});

export function legendOf(root: BoxFacts): LegendEntry[] {
  if (root.before === undefined) return STATE_LEGEND.filter((_, state) => root.states[state] > 0);
  return [
    { name: 'grew', color: hex(GREW) },
    { name: 'shrank', color: hex(SHRANK) },
  ];
}
