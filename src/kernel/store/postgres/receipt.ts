import { type Operation, query } from "../../state/operation.ts";
import { DATABASE_NOW } from "./clock.ts";

/**
 * A connection can break after a commit and before its answer. So each commit stores its number, which is even, and a
 * writer that heard nothing asks: it finds that number, or else leaves the next one, which bars a commit still on its way.
 */
export interface Receipt {
  writer: string;
  number: number;
}

/**
 * Whether the commit with this number happened. If it has not, it never will. The question too may arrive late, after
 * a later commit, so it never lowers the number.
 */
export function* settle({ writer, number }: Receipt): Operation<boolean> {
  const [row] = yield* query<{ number: number }>(
    `INSERT INTO pawl_receipts VALUES ($1, $2::bigint + 1, ${DATABASE_NOW}) ON CONFLICT (writer) DO UPDATE
     SET number = CASE WHEN pawl_receipts.number < $2 THEN excluded.number ELSE pawl_receipts.number END
     RETURNING number`,
    writer,
    number,
  );
  return row?.number === number;
}
