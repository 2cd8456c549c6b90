import type { Command } from 'commander';

export function defineCalls(program: Command): void {
  program.command('calls', { hidden: true }).action(() => program.error('error: calls is not built yet'));
}
