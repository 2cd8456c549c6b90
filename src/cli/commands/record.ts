import type { Command } from 'commander';

export function defineRecord(program: Command): void {
  program.command('record', { hidden: true }).action(() => program.error('error: record is not built yet'));
}
