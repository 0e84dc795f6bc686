// Traffic, retraining and versions.

import { call } from "./api.js";
import { badge, button, card, count, h, note, problem, repeat, show, table, when } from "./dom.js";
import { followTraffic } from "./traffic.js";

const TONES = { succeeded: "good", rejected: "warn", failed: "bad" };
const isActive = (job) => ["queued", "running"].includes(job.status);

export function operateView(_, signal) {
  const [traffic, jobs, versions] = [0, 1, 2].map(() => h("div", {}, note("Loading…")));
  const errors = h("div"), afresh = h("input", { type: "checkbox" });
  const drawn = new Map();

  const act = (path, body = {}) =>
    call(path, { body }).then(() => show(errors) && refresh(), (error) => show(errors, problem(error)));

  function jobRow(job) {
    const state = isActive(job)
      ? h("div", { class: "row" }, job.stage ?? (job.status === "queued" ? "Waiting for a worker" : "Starting"),
        h("progress", { value: job.progress, "aria-label": "Progress" }),
        button("Cancel", () => act(`jobs/${job.job_id}/cancel`)))
      : job.error ?? `Published ${job.model_version}`;
    return h("li", { class: "row" }, h("small", {}, when(job.created_at)), badge(job.status, TONES[job.status]), state);
  }

  function versionRow(entry, current) {
    const state = entry.version === current ? badge("live", "good") : entry.rejected.length ? badge("rejected", "warn") : "";
    return [
      [h("code", {}, entry.version), entry.rejected.map((reason) => note(reason))], state, entry.kind,
      count(entry.counts.interactions), count(entry.counts.items), entry.metrics["ndcg@10"]?.toFixed(4) ?? "–",
      entry.version !== current &&
        button("Promote", () => act(`models/${entry.version}/promote`), { "aria-label": `Promote ${entry.version}` }),
    ];
  }

  const drawJobs = (all) => (all.length
    ? h("ul", { class: "jobs", "aria-label": "Jobs" }, all.slice(0, 5).map(jobRow))
    : note("No job has run yet. A retrain reads the same sources again, and goes live only if it passes the gate."));

  const drawVersions = ({ current, held, versions: all }) => [
    h("div", { class: "row" }, button("Roll back", () => act("models/rollback"), { disabled: all.length < 2 }),
      held && [note("Held against scheduled retraining."), button("Release", () => act("models/release"))]),
    table("Versions", ["Version", "State", "Kind", "Likes", "Items", "NDCG@10", "Action"], all.map((v) => versionRow(v, current))),
  ];

  /** Only what has changed is drawn again, so the keyboard keeps its place. */
  async function load(element, path, draw) {
    const content = await call(path).catch((error) => error);
    const state = content.message ?? JSON.stringify(content);
    if (state !== drawn.get(path)) show(element, content instanceof Error ? problem(content) : draw(content));
    drawn.set(path, state);
  }

  const refresh = () => Promise.all([load(jobs, "jobs", drawJobs), load(versions, "models", drawVersions)]);
  repeat(refresh, 1000, signal);
  followTraffic(traffic, signal);
  return h("div", { class: "stack" }, errors,
    card("Traffic", traffic),
    card("Retraining", h("div", { class: "row" },
      button("Retrain now", () => act("retrain", { search: afresh.checked }), { class: "primary" }),
      h("label", {}, afresh, " Tune afresh")), jobs),
    card("Versions", versions));
}
