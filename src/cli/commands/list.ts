import type { Command } from 'commander';

export function defineList(program: Command): void {
  program.command('list', { hidden: true }).action(() => program.error('error: list is not built yet'));
}
