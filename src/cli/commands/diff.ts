import type { Command } from 'commander';

export function defineDiff(program: Command): void {
  program.command('diff', { hidden: true }).action(() => program.error('error: diff is not built yet'));
}
