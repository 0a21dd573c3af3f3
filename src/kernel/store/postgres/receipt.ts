import { type Operation, query } from "../../state/operation.ts";
import { DATABASE_NOW } from "./clock.ts";

/**
 * Proof of a commit, for when the connection breaks before the reply. Each commit stores an even number. A writer that
 * got no reply either finds that number, or stores the next odd one, which blocks the commit if it is still in flight.
 */
export interface Receipt {
  writer: string;
  number: number;
}

/**
 * Returns whether the commit with this number happened. If it has not, it never will. This query may itself arrive
 * after a later commit, so it never lowers the number.
 */
export function* didCommit({ writer, number }: Receipt): Operation<boolean> {
  const [row] = yield* query<{ number: number }>(
    `INSERT INTO pawl_receipts VALUES ($1, $2::bigint + 1, ${DATABASE_NOW}) ON CONFLICT (writer) DO UPDATE
     SET number = CASE WHEN pawl_receipts.number < $2 THEN excluded.number ELSE pawl_receipts.number END
     RETURNING number`,
    writer,
    number,
  );
  return row?.number === number;
}
