// Debian's PostgreSQL and Redis, each on a Unix socket in a directory of its own. They die with this process.
import { execFileSync, spawnSync } from 'node:child_process';
import { mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { start, until } from './programs';

export interface Database {
  readonly pid: number;
  readonly directory: string;
  /** The arguments by which the server's own client programs reach it. */
  readonly clientArgs: string[];
  /** Runs one statement and returns its output. */
  ask(statement: string): string;
  stop(): Promise<void>;
}

async function serve(setprivArgs: string[], directory: string, isUp: () => boolean) {
  const server = start('setpriv', ['--pdeathsig=KILL', ...setprivArgs], { cwd: directory });
  await until(() => {
    if (server.child.exitCode !== null)
      throw new Error(`the server ended:\n${server.output.stdout}${server.output.stderr}`);
    return isUp();
  }, 'the server to answer');
  const stop = async (): Promise<void> => {
    server.child.kill('SIGINT');
    await server.done;
    rmSync(directory, { recursive: true, force: true });
  };
  return { pid: server.pid, directory, stop };
}

/** `settings` are as on redis-server's command line. */
export async function startRedis(settings: string[] = []): Promise<Database> {
  const directory = mkdtempSync(join(tmpdir(), 'wallprof-redis-'));
  const socket = join(directory, 'socket');
  const clientArgs = ['-s', socket];
  const ask = (statement: string): string =>
    spawnSync('redis-cli', [...clientArgs, ...statement.split(' ')], { encoding: 'utf8' }).stdout.trim();
  const command = ['redis-server', '--port', '0', '--unixsocket', socket, '--save', '', ...settings];
  return { ...(await serve(command, directory, () => ask('ping') === 'PONG')), clientArgs, ask };
}

/** The path of one of PostgreSQL's programs, such as `pgbench`. */
export function postgresProgram(name: string): string {
  const newest = Math.max(...readdirSync('/usr/lib/postgresql').map(Number));
  return `/usr/lib/postgresql/${newest}/bin/${name}`;
}

/** A server with pgbench's tables at that scale. `settings` are `name=value`. */
export async function startPostgres(scale: number, settings: string[] = []): Promise<Database> {
  const directory = mkdtempSync(join(tmpdir(), 'wallprof-postgres-'));
  const asPostgres = ['--reuid=postgres', '--regid=postgres', '--clear-groups'];
  execFileSync('chown', ['postgres:', directory]);
  const initialize = [postgresProgram('initdb'), '--no-sync', '--no-locale', '--auth=trust', 'data'];
  execFileSync('setpriv', [...asPostgres, ...initialize], { cwd: directory });

  const clientArgs = ['-h', directory, '-U', 'postgres', 'postgres'];
  const flags = ['listen_addresses=', ...settings].flatMap((setting) => ['-c', setting]);
  const command = [...asPostgres, postgresProgram('postgres'), '-D', 'data', '-k', directory, ...flags];
  const server = await serve(
    command,
    directory,
    () => spawnSync(postgresProgram('pg_isready'), ['-h', directory]).status === 0,
  );
  execFileSync(postgresProgram('pgbench'), [...clientArgs, '--initialize', `--scale=${scale}`], { stdio: 'pipe' });
  const ask = (statement: string): string =>
    execFileSync(postgresProgram('psql'), [...clientArgs, '-XAtc', statement], { encoding: 'utf8' }).trim();
  return { ...server, clientArgs, ask };
}
