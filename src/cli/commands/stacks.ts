import type { Command } from 'commander';

export function defineStacks(program: Command): void {
  program.command('stacks', { hidden: true }).action(() => program.error('error: stacks is not built yet'));
}
