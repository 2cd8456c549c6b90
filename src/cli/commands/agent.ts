import type { Command } from 'commander';

export function defineAgent(program: Command): void {
  program.command('agent', { hidden: true }).action(() => program.error('error: agent is not built yet'));
}
