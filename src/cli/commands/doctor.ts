import type { Command } from 'commander';

export function defineDoctor(program: Command): void {
  program.command('doctor', { hidden: true }).action(() => program.error('error: doctor is not built yet'));
}
