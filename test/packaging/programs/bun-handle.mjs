import { Database } from "bun:sqlite";
import { defineWorkflow, open } from "pawl";

const database = new Database("host.db");
database.exec("CREATE TABLE IF NOT EXISTS notes (text TEXT)");
const note = defineWorkflow({ name: "note" }, async ({ step }) => {
  const insert = (text) => void database.run("INSERT INTO notes VALUES (?)", [text]);
  await step.transaction("kept", () => insert("kept"));
  const undone = step.transaction({ name: "undone", retryPolicy: { maximumAttempts: 1 } }, () => {
    insert("undone");
    throw new Error("No");
  });
  return undone.catch(({ message }) => message);
});
const pawl = await open({ database });
const output = await pawl.run(note, undefined, { idempotencyKey: "once" });
await pawl.close();
console.log(JSON.stringify([output, database.query("SELECT text FROM notes").all()]));
