import type { Command } from 'commander';

export function defineLocks(program: Command): void {
  program.command('locks', { hidden: true }).action(() => program.error('error: locks is not built yet'));
}
