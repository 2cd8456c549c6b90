import type { ContainerSummary } from '../target/containers/container-list';
import { shortId } from '../target/containers/known-container';
import { printable } from '../text/printable';
import { displayWidth, pad } from '../text/width';

const COLUMNS: Readonly<Record<string, (container: ContainerSummary) => string | number | undefined>> = {
  NAME: ({ name }) => name,
  POD: ({ namespace, pod }) => (namespace ? `${namespace}/${pod}` : pod),
  ID: ({ id }) => shortId(id),
  RUNTIME: ({ runtime }) => runtime,
  PID: ({ pid }) => pid,
  'PID INSIDE': ({ innerPid }) => innerPid,
  PROCESSES: ({ processCount }) => processCount,
  IMAGE: ({ image }) => image,
};

/** A column that is empty for every container is left out. */
export function containerTable(containers: readonly ContainerSummary[]): string {
  const columns = Object.entries(COLUMNS)
    .filter(([, valueFor]) => containers.some((container) => valueFor(container) !== undefined))
    .map(([title, valueFor]) => {
      const cells = [title, ...containers.map((container) => printable(String(valueFor(container) ?? '-')))];
      const width = Math.max(...cells.map(displayWidth));
      return cells.map((cell) => pad(cell, width));
    });
  const line = (row: number): string => columns.map((cells) => cells[row]).join('  ');
  return columns[0].map((_, row) => `${line(row).trimEnd()}\n`).join('');
}
