// What the SQLite and PostgreSQL tables have in common. It imports neither driver.
import type { StoredRecord } from '../store.ts';

/** The version of the tables. The records in them carry a version of their own. */
const SCHEMA_VERSION = 2;

/** Refuses tables that this release could misread, or harm by writing. */
export function checkSchemaVersion(version: unknown): void {
  if (Number(version) === SCHEMA_VERSION) return;
  throw new Error(
    Number(version) > SCHEMA_VERSION
      ? `its tables have schema version ${version}, and this turnchart knows version ${SCHEMA_VERSION}. Upgrade turnchart.`
      : 'the table turnchart_schema is damaged: it names no version. Restore it from a backup.',
  );
}

/**
 * A row of records, one on each line, with the position of the first. The last row is the end marker: the
 * conversation's own row, with its length as `position` and no `record`. One query reads both, so they come from one
 * snapshot, and a lost last record shows like any other gap.
 */
export interface LogRow<Cell> {
  position: number;
  record: Cell | null;
}

/** Turns rows ordered by position into the records from `from` on, or throws at the first that is missing or unreadable. */
export function parseRows<Cell>(
  rows: readonly LogRow<Cell>[],
  from: number,
  toText: (cell: Cell) => string,
): StoredRecord[] {
  const damaged = (fault: string, cause?: unknown): Error =>
    new Error(`its log is damaged: ${fault}. Restore it from a backup, or delete the conversation.`, { cause });
  const records: StoredRecord[] = [];
  let next = Math.min(from, Number(rows[0]?.position));
  for (const row of rows) {
    const { position, record } = row;
    if (Number(position) > next) throw damaged(`record ${next} is missing`);
    if (Number(position) < next || (record === null) !== (row === rows.at(-1))) {
      throw damaged('its records disagree with its length in turnchart_conversations');
    }
    if (record === null) break;
    try {
      for (const line of toText(record).split('\n')) {
        const parsed = JSON.parse(line);
        if (typeof parsed?.type !== 'string') throw new Error('It has no type.');
        if (next++ >= from) records.push(parsed);
      }
    } catch (cause) {
      throw damaged(`record ${next} is unreadable`, cause);
    }
  }
  return records;
}
