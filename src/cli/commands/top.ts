import type { Command } from 'commander';

export function defineTop(program: Command): void {
  program.command('top', { hidden: true }).action(() => program.error('error: top is not built yet'));
}
