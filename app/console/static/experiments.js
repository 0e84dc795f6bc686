// Start, read and stop an experiment on a placement.

import { action, confirmed } from "./actions.js";
import { call } from "./api.js";
import { badge, card, h, labelled, note, row, select, table } from "./dom.js";
import { loaded } from "./loading.js";
import { INTENTS, count, money, when } from "./words.js";

const described = ({ holdout, intent, ...others }) => (holdout ? "Nothing"
  : [INTENTS[intent], ...Object.entries(others).map(([name, value]) => `${name} ${JSON.stringify(value)}`)].filter(Boolean).join(", ") || "The placement as it is");

export function experimentCard({ name, placement, summary, arms, winner, started_at, stopped_at }, changed) {
  const stop = (label, adopt, text, attributes) => action(label, async () => {
    if (!await confirmed(`Stop ${name}?`, `${text} Its result is kept, and it cannot be resumed.`, "Stop it")) return;
    await call(`experiments/${name}/stop`, { body: { adopt } });
    await changed();
    return `Stopped ${name}.`;
  }, attributes);
  return card(`Experiment ${name}, on ${placement}`,
    row(badge(stopped_at ? "stopped" : "running", stopped_at ? "" : "good"), note(`From ${when(started_at)}`, stopped_at && ` to ${when(stopped_at)}`)),
    h("p", {}, summary),
    table(`Arms of ${name}`, ["Arm", "Shows", "Users", "Buyers", "Revenue for each user", ""], Object.entries(arms).map(([arm, one]) => [
      [h("strong", {}, arm), " ", arm === winner && badge("winner", "good")], described(one.options), count(one.users), count(one.buyers), money(one.revenue_per_user),
      !stopped_at && !one.options.holdout && Object.keys(one.options).length > 0 &&
        stop("Stop and use this", arm, `${placement} will show this to everyone: ${described(one.options)}.`, { "aria-label": `Stop and use ${arm}` }),
    ])),
    !stopped_at && row(stop("Stop", null, `${placement} will stay as it is.`, { "aria-label": `Stop ${name}` })));
}

function starter(placement, saved, taken, changed) {
  const others = Object.entries(INTENTS).filter(([intent]) => intent !== (saved.intent ?? "discover"));
  const rival = select({ nothing: "Nothing, to see what the shelf adds", ...Object.fromEntries(others) });
  let number = 1;
  while (taken.includes(`${placement.slice(0, 56)}-${number}`)) number += 1;
  const name = `${placement.slice(0, 56)}-${number}`;
  return card("Start an experiment",
    note("Half of the users see this placement as it is saved, and half see something else. Only customers and recorded visitors take part."),
    labelled("The other half see", rival),
    row(action("Start", async () => {
      const arms = { saved: {}, [rival.value]: rival.value === "nothing" ? { holdout: true } : { intent: rival.value } };
      await call(`experiments/${name}`, { method: "PUT", body: { placement, arms } });
      await changed();
      return `Started ${name}.`;
    })));
}

/** `adopted` is called once an experiment has stopped, which can change the placement. */
export function experimentsOn(placement, saved, adopted, signal) {
  const element = loaded(() => call("experiments"), ({ experiments }) => {
    const own = experiments.filter((one) => one.placement === placement).sort((a, b) => b.started_at.localeCompare(a.started_at));
    return [
      own.every((one) => one.stopped_at) && starter(placement, saved, experiments.map(({ name }) => name), element.reload),
      own.map((one) => experimentCard(one, () => Promise.all([element.reload(), adopted()]))),
    ];
  }, signal, 60_000);
  return element;
}
