// A starter agent that reads requests and writes actions, one line of JSON each.
//
//     geoshield play --agent "exec:node agent.js"
//
// It plays legally and naively. Put your own judgement in `act`.

async function act({ env, task_id, observation }) {
  if (env === "watch") {
    return task_id === 4 ? attack(observation) : defend(observation);
  }
  if (env === "crisis") {
    const units = Math.min(2, observation.idle_resources.fire_units);
    return { allocations: { Downtown: { dispatch_fire: units } } };
  }
  if (env === "triage" || env === "triage-v2") {
    return { action: observation.available_actions[0], threat_level: 5 };
  }
  return { answer: "A" }; // A question set: the letter of a choice, or the answer itself.
}

function defend({ sightings }) {
  const seen = sightings.filter(({ kind }) => kind !== "decoy").map(({ cell }) => cell);
  return { drones: ["C3", "G3"], patrols: seen.slice(0, 2).map(south) };
}

function south(cell) {
  return cell[0] + Math.min(Number(cell[1]) + 1, 9);
}

function attack({ map, entries }) {
  const sites = Object.keys(map.sites).sort();
  const route = { kind: "real", entry: entries[0], waypoint: map.waypoints[0] };
  return { columns: [1, 2, 3, 4, 5, 6].map((turn) => ({ ...route, turn, site: sites[turn % 2] })) };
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
