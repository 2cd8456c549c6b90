import type { Command } from 'commander';

export function defineStat(program: Command): void {
  program.command('stat', { hidden: true }).action(() => program.error('error: stat is not built yet'));
}
