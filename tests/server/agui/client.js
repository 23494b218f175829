// Drives the server with the protocol's own client, which rejects any event that is malformed or out of order.
import { HttpAgent } from "@ag-ui/client";

const [url, token, script] = process.argv.slice(2);
const agent = new HttpAgent({ url, threadId: "thread", headers: { Authorization: `Bearer ${token}` } });
const runs = [];
for (const step of JSON.parse(script)) {
  let resume, error;
  if (typeof step === "string") agent.addMessage({ id: `m${runs.length}`, role: "user", content: step });
  else resume = agent.pendingInterrupts.map(({ id }) => ({ interruptId: id, ...step }));
  await agent.runAgent({ resume }, { onRunErrorEvent: ({ event }) => void (error = event.code) });
  const said = agent.messages.filter(({ role }) => role === "assistant").map(({ content }) => content);
  runs.push({ said, interrupts: agent.pendingInterrupts, error });
}
console.log(JSON.stringify(runs));
