import type { Command } from 'commander';

export function defineDemo(program: Command): void {
  program.command('demo', { hidden: true }).action(() => program.error('error: demo is not built yet'));
}
