// Retraining, and the versions that it has made.

import { action, confirmed } from "./actions.js";
import { call } from "./api.js";
import { badge, card, h, note, prose, row, table } from "./dom.js";
import { loaded } from "./loading.js";
import { count, when } from "./words.js";

const TONES = { succeeded: "good", rejected: "warn", failed: "bad" };
const isActive = (job) => ["queued", "running"].includes(job.status);

function retraining(changed, signal) {
  const afresh = h("input", { type: "checkbox" }), stage = h("span"), bar = h("progress", { "aria-label": "Progress" });
  let active;

  /** Progress changes in place, so that no button is replaced under the pointer or the focus. */
  async function ask() {
    const jobs = (await call("jobs")).slice(0, 5);
    active = jobs.findLast(isActive);
    stage.textContent = active?.stage ?? (active?.status === "queued" ? "Waiting for a worker" : "Starting");
    if (active?.progress == null) bar.removeAttribute("value");
    else bar.value = active.progress;
    return jobs.map(({ job_id, created_at, status, error }) => ({ job_id, created_at, status, error }));
  }

  const cancel = (job) => action("Cancel", async () => {
    await call(`jobs/${job.job_id}/cancel`, { body: {} });
    await list.reload();
  });
  const outcome = (job) => (isActive(job) ? [job.job_id === active.job_id && [stage, bar], cancel(job)]
    : h("span", {}, prose({ succeeded: "Its model went live.", cancelled: "The live model stayed as it was." }[job.status] ?? job.error)));
  const list = loaded(ask, (jobs) => h("ul", { class: "lines", "aria-label": "Jobs" }, jobs.map((job) =>
    h("li", { class: "row" }, h("small", {}, when(job.created_at)), badge(job.status, TONES[job.status]), outcome(job)))), signal, 1000);

  const start = action("Retrain now", async () => {
    if (active) return "A retrain is under way already.";
    await call("retrain", { body: { search: afresh.checked } });
    await Promise.all([list.reload(), changed()]);
  }, { class: "primary" });
  return card("Retraining", note("It reads your files again. The new model goes live only if the data looks sound."),
    row(start, h("label", {}, afresh, " Tune afresh, which takes longer")), list);
}

function versions({ current, held, rollback_to, versions: all }, changed) {
  const change = async (path, body, outcome) => {
    await call(`models/${path}`, { body }).finally(changed);
    return outcome;
  };
  const promote = ({ version, trained_at, rejected }) => action("Promote", async () => {
    const text = rejected.length ? `It was rejected. ${rejected.join(" ")} Go on only if that change was meant.` : "Every list will come from it within a second.";
    if (await confirmed(`Make the version of ${when(trained_at)} live?`, text, rejected.length ? "Promote it all the same" : "Promote it")) {
      return change(`${version}/promote`, {}, `The version of ${when(trained_at)} is live.`);
    }
  }, { "aria-label": `Promote ${version}` });
  const target = all.find(({ version }) => version === rollback_to), moment = target && when(target.trained_at);
  const rollBack = target && action(`Roll back to ${moment}`, async () => {
    if (await confirmed(`Roll back to the version of ${moment}?`, "Stock and prices stay as they are. Scheduled retraining will not replace it until you release it.", "Roll back")) {
      return change("rollback", { to: rollback_to }, `The version of ${moment} is live.`);
    }
  }, { "data-key": "rollback" });
  return [
    row(rollBack ?? note("There is no earlier version to roll back to."),
      held && [note("The live version is held against scheduled retraining."), action("Release", () => change("release", {}, "Scheduled retraining may replace it again."))]),
    all.length > 0 && table("Versions", ["Trained", "State", "Customers", "Items", ""], all.map((one) => [
      [h("strong", {}, when(one.trained_at)), note(one.version), one.rejected.map((reason) => note(prose(reason)))],
      one.version === current ? badge("live", "good") : one.rejected.length > 0 && badge("rejected", "warn"),
      count(one.counts.users), count(one.counts.items), one.version !== current && promote(one),
    ])),
  ];
}

export function trainingView(signal) {
  const list = loaded(() => call("models"), (content) => versions(content, () => list.reload()), signal, 2000);
  return h("div", { class: "stack" }, retraining(() => list.reload(), signal), card("Versions", list));
}
