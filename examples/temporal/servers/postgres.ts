import { execFile } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { existsSync, readdirSync } from 'node:fs';
import { chown, mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import pg from 'pg';
import { findFreePort } from './free-port.ts';

const exec = promisify(execFile);

async function findBinaries(): Promise<string> {
  const debian = '/usr/lib/postgresql';
  const versions = existsSync(debian) ? readdirSync(debian).sort((a, b) => Number(b) - Number(a)) : [];
  const configured = await exec('pg_config', ['--bindir']).then(
    ({ stdout }) => [stdout.trim()],
    () => [],
  );
  const folders = [...configured, ...versions.map((version) => join(debian, version, 'bin'))];
  const found = folders.find((folder) => existsSync(join(folder, 'initdb')));
  if (!found) throw new Error('This needs the PostgreSQL server. On Debian: apt-get install postgresql');
  return found;
}

/** PostgreSQL refuses to run as root. */
async function findOwner(): Promise<{ uid: number; gid: number } | undefined> {
  if (process.getuid?.() !== 0) return undefined;
  const id = async (flag: string) => Number((await exec('id', [flag, 'postgres'])).stdout);
  return { uid: await id('-u'), gid: await id('-g') };
}

export interface TestPostgres {
  /** The superuser's connection string. */
  url: string;
  /** Gives the connection string of a new, empty database. `clauses` follow its name in CREATE DATABASE. */
  createDatabase(clauses?: string): Promise<string>;
  /** Comes back on the same port, after `whileDown`. With `crash` it skips the clean shutdown and must recover. */
  restart(options?: { crash?: boolean; whileDown?: () => Promise<void> }): Promise<void>;
  stop(): Promise<void>;
}

/** Starts a throwaway cluster on loopback. `stop` removes it. */
export async function startPostgres(): Promise<TestPostgres> {
  const [binaries, owner, port] = await Promise.all([findBinaries(), findOwner(), findFreePort()]);
  const folder = await mkdtemp(join(tmpdir(), 'turnchart-postgres-'));
  if (owner) await chown(folder, owner.uid, owner.gid);
  const [data, log, passwordFile] = [join(folder, 'data'), join(folder, 'log'), join(folder, 'password')];
  const password = randomUUID();
  await writeFile(passwordFile, password);

  const run = (program: string, ...args: string[]) =>
    exec(join(binaries, program), ['-D', data, ...args], { ...owner, cwd: folder, env: { LC_ALL: 'C' } });
  const options = `-p ${port} -c listen_addresses=127.0.0.1 -c unix_socket_directories=`;
  const start = () =>
    run('pg_ctl', 'start', '-w', '-l', log, '-o', options).catch(async (cause) => {
      throw new Error(`PostgreSQL did not start:\n${await readFile(log, 'utf8')}`, { cause });
    });
  const halt = (mode: string) => run('pg_ctl', 'stop', '-w', '-m', mode);
  const urlOf = (database: string) => `postgres://postgres:${password}@127.0.0.1:${port}/${database}?sslmode=disable`;

  await run('initdb', '-U', 'postgres', '-A', 'password', '--pwfile', passwordFile, '-E', 'UTF8', '--no-sync');
  await start();
  let databases = 0;

  return {
    url: urlOf('postgres'),
    async createDatabase(clauses = '') {
      const name = `test_${++databases}`;
      const client = new pg.Client(urlOf('postgres'));
      await client.connect();
      await client.query(`CREATE DATABASE ${name} ${clauses}`).finally(() => client.end());
      return urlOf(name);
    },
    async restart({ crash = false, whileDown = async () => {} } = {}) {
      await halt(crash ? 'immediate' : 'fast');
      await whileDown().finally(start);
    },
    async stop() {
      await halt('immediate');
      await rm(folder, { recursive: true });
    },
  };
}
