// A starter agent that reads requests and writes actions, one line of JSON each.
//
//     geoshield play --agent "exec:node agent.js"
//
// It plays legally and naively. Put your own judgement in `act`.

async function act({ env, observation }) {
  if (env === "crisis") {
    const units = Math.min(2, observation.idle_resources.fire_units);
    return { allocations: { Downtown: { dispatch_fire: units } } };
  }
  if (env.startsWith("triage")) {
    return { action: observation.available_actions[0], threat_level: 5 };
  }
  return {}; // The site's /docs has the actions of its other environments.
}

async function main() {
  const { createInterface } = await import("node:readline");

  // Load models and files here: the first deadline starts only when the program reads its input.
  console.error("Ready. Standard error is the log.");

  for await (const line of createInterface({ input: process.stdin })) {
    console.log(JSON.stringify(await act(JSON.parse(line))));
  }
}

main();
