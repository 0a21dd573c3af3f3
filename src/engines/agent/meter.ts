import type { RunFolders } from "../../process/files.ts";
import type { EngineRequest, Spend } from "../../process/unit.ts";
import { StateFile } from "../state-file.ts";
import { addUsage, moreComplete, spendOf, subtractUsage, tokensOf, type Usage } from "../usage.ts";
import type { SessionLog } from "./adapter.ts";
import { followSessionLog } from "./session-log.ts";
import type { Transcript } from "./transcript.ts";

interface Account {
  /** What each attempt was charged for this conversation. */
  notes: StateFile<Usage>;
  /** What the other attempts were charged in all. */
  charged: Usage;
  /** This attempt's stored charge, if a later attempt has continued the conversation and so changed its totals. */
  final: Usage | undefined;
  sessionLog: (() => Usage) | undefined;
}

/**
 * What one attempt has used, over all of its processes. A CLI counts for a process or for a whole conversation, and
 * loses counts when it is killed. So the attempt is charged the larger of two: the sum of its processes, and the part
 * of the conversation that no other attempt was charged.
 */
export class Meter {
  readonly transcripts: Transcript[] = [];
  readonly #accounts = new Map<string, Account>();
  readonly #request: EngineRequest;
  readonly #key: string;
  readonly #open: (session: string) => Account;

  constructor(
    request: EngineRequest,
    folders: RunFolders,
    sessionLog: SessionLog | undefined,
    env: Record<string, string>,
  ) {
    this.#request = request;
    // A step in a group may continue its parent run's conversation, so charges are stored in the root run's folder.
    const root = request.secrets?.root ?? request.runId;
    this.#key = `${root === request.runId ? "" : `${request.runId} `}${request.name} ${request.attempt}`;
    this.#open = (session) => {
      const notes = new StateFile<Usage>(folders, root, `usage ${session}`);
      const charges = notes.read();
      const { [this.#key]: own, ...others } = charges;
      const isLast = Object.keys(charges).at(-1) === this.#key;
      return {
        notes,
        charged: addUsage(Object.values(others)),
        final: isLast ? undefined : own,
        sessionLog: sessionLog && followSessionLog(sessionLog, session, env),
      };
    };
  }

  usage(): Usage {
    return addUsage([...this.#sessions()].map((session) => this.#usageIn(session)));
  }

  read(): Spend {
    const usage = this.usage();
    // If the model replied and no tokens were counted, the usage is unknown and not zero.
    const untold = tokensOf(usage) === 0 && this.transcripts.some(({ worked }) => worked);
    const cutShort = this.transcripts.filter(({ wasEnded, closing, stuck }) => wasEnded && !closing && !stuck).length;
    return { ...(!untold && spendOf(usage, this.#request.choice.prices)), ...(cutShort > 0 && { cutShort }) };
  }

  /** Stores this attempt's charges, so that later attempts are not charged for the same tokens. */
  settle(): void {
    for (const session of this.#sessions()) {
      if (session) this.#account(session).notes.write(this.#key, this.#usageIn(session));
    }
  }

  #sessions(): Set<string | undefined> {
    return new Set(this.transcripts.map(({ session }) => session));
  }

  #account(session: string): Account {
    const account = this.#accounts.get(session) ?? this.#open(session);
    this.#accounts.set(session, account);
    return account;
  }

  #usageIn(session: string | undefined): Usage {
    const transcripts = this.transcripts.filter((each) => each.session === session);
    const processes = addUsage(transcripts.map(({ usage }) => usage));
    if (!session) return processes;
    const account = this.#account(session);
    if (account.final) return account.final;
    const totals = [...transcripts.map(({ total }) => total), account.sessionLog?.()];
    const usage = totals.reduce<Usage>(
      (most, total) => (total ? moreComplete(most, subtractUsage(total, account.charged)) : most),
      processes,
    );
    const bill = transcripts.findLast((each) => each.bill !== undefined)?.bill;
    const paid = account.charged.costUsd;
    return bill !== undefined && paid !== undefined && bill > paid ? { ...usage, costUsd: bill - paid } : usage;
  }
}
