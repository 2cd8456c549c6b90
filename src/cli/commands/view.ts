import type { Command } from 'commander';

export function defineView(program: Command): void {
  program.command('view', { hidden: true }).action(() => program.error('error: view is not built yet'));
}
