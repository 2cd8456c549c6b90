import type { Command } from 'commander';
import { withExamples } from '../help';
import { printNotice } from '../messages';

interface ListFlags {
  readonly json?: boolean;
}

async function printContainers({ json }: ListFlags): Promise<void> {
  const { listContainers } = await import('../../target/containers/container-list');
  const containers = await listContainers(printNotice);
  if (json) {
    process.stdout.write(`${JSON.stringify({ containers }, undefined, 2)}\n`);
  } else if (containers.length === 0) {
    printNotice({
      message: 'no container is running',
      fix: "If one is, run wallprof on its host. From inside a container, mount the host's /sys/fs/cgroup.",
    });
  } else {
    (await import('../container-table')).printContainerTable(containers);
  }
}

export function defineList(program: Command): void {
  const list = program.command('list').description('List what can be measured here');
  const containers = list
    .command('containers')
    .description('List the running containers of every runtime')
    .option('--json', 'print JSON')
    .action(printContainers);
  const containersExample = { command: 'sudo wallprof list containers', explanation: 'Find a name for --container' };
  withExamples(containers, [containersExample]);
  withExamples(list, [containersExample]);
}
