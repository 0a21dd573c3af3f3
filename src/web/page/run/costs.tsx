import { Coins } from "lucide-preact";
import type { JSX } from "preact";
import type { Spend } from "../../../runs/index.ts";
import { cost, number } from "../lib/format.ts";
import type { LiveRun } from "../lib/live.ts";
import { unitLink } from "../lib/route.ts";
import { Empty } from "../parts/states.tsx";

const MOST_ROWS = 200;

/**
 * Shows the steps that spent anything, most expensive first. A step's figures include its gate's and its children's.
 */
export function Costs({ run: { head, steps } }: { run: LiveRun }): JSX.Element {
  const weight = ({ tokens, costUsd }: Spend): number => (head.usage.costUsd ? (costUsd ?? 0) : tokens);
  const all = [...steps.values()];
  const spenders = all.filter(({ usage }) => usage.tokens > 0 || usage.costUsd !== 0);
  if (spenders.length === 0) return <Empty icon={Coins} title="No step has used a model" />;
  const shown = spenders.sort((a, b) => weight(b.usage) - weight(a.usage)).slice(0, MOST_ROWS);
  const rest = all.filter((step) => !shown.includes(step)).map(({ usage }) => usage);
  const others = rest.reduce(add, { units: 0, tokens: 0, costUsd: 0 });
  return (
    <>
      <table class="card rows costs">
        <thead>
          <tr>
            <th>Step</th>
            <th class="wide-only">Share</th>
            <th class="amount">Units</th>
            <th class="amount">Tokens</th>
            <th class="amount">Cost</th>
          </tr>
        </thead>
        <tbody>
          {shown.map(({ id, usage }) => (
            <tr key={id}>
              <td>
                <a href={unitLink(head.id, id)} data-row>
                  {id}
                </a>
              </td>
              <td class="share wide-only">
                <i style={{ width: `${(100 * weight(usage)) / (weight(head.usage) || 1)}%` }} />
              </td>
              <Amounts usage={usage} />
            </tr>
          ))}
          {(others.units > 0 || others.tokens > 0) && (
            <tr>
              <td class="soft">Others</td>
              <td class="wide-only" />
              <Amounts usage={others} />
            </tr>
          )}
        </tbody>
        <tfoot>
          <tr>
            <td>Total</td>
            <td class="wide-only" />
            <Amounts usage={head.usage} />
          </tr>
        </tfoot>
      </table>
      {head.usage.costUsd === null && (
        <p class="soft">
          A cost is unknown when an engine reports none and has no <code>prices</code> in the configuration.
        </p>
      )}
    </>
  );
}

function add(a: Spend, b: Spend): Spend {
  const costUsd = a.costUsd === null || b.costUsd === null ? null : a.costUsd + b.costUsd;
  return { units: a.units + b.units, tokens: a.tokens + b.tokens, costUsd };
}

function Amounts({ usage }: { usage: Spend }): JSX.Element {
  return (
    <>
      <td class="amount">{number(usage.units)}</td>
      <td class="amount">{number(usage.tokens)}</td>
      <td class="amount">{cost(usage)}</td>
    </>
  );
}
