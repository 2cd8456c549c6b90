import type { Command } from 'commander';

export function defineReport(program: Command): void {
  program.command('report', { hidden: true }).action(() => program.error('error: report is not built yet'));
}
