import { Page, screenOf } from '../report/text/page';
import { printTable } from '../report/text/table';
import type { ContainerSummary } from '../target/containers/container-list';
import { shortId } from '../target/containers/known-container';

export function printContainerTable(containers: readonly ContainerSummary[]): void {
  const page = new Page(screenOf(process.stdout));
  printTable(page, containers, [
    { header: 'container', kind: 'text', cell: ({ name }) => name },
    { header: 'pod', kind: 'path', cell: ({ namespace, pod = '' }) => (namespace ? `${namespace}/${pod}` : pod) },
    { header: 'id', kind: 'text', cell: ({ id }) => shortId(id) },
    { header: 'pid (inside)', cell: ({ pid, innerPid }) => (pid ? `${pid} (${innerPid})` : '') },
    { header: 'image', kind: 'path', cell: ({ image = '' }) => image, optional: true },
    { header: 'runtime', kind: 'text', cell: ({ runtime }) => runtime, optional: true },
    { header: 'processes', cell: ({ processCount }) => String(processCount), optional: true },
  ]);
  process.stdout.write(page.toString());
}
