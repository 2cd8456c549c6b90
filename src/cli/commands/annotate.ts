import type { Command } from 'commander';

export function defineAnnotate(program: Command): void {
  program.command('annotate', { hidden: true }).action(() => program.error('error: annotate is not built yet'));
}
