import type { Command } from 'commander';

export function defineExport(program: Command): void {
  program.command('export', { hidden: true }).action(() => program.error('error: export is not built yet'));
}
