// What is live, what it learned from, and how good it is.

import { call } from "./api.js";
import { bars, curves, trials } from "./charts.js";
import { badge, card, count, h, note, percent, problem, show, table, tiles, when } from "./dom.js";

const NAMES = { model: "This model", ease: "Plain EASE", popularity: "Popularity" };
const HELD_OUT = { time: "the latest interactions", last: "each user's last item", random: "a random fifth of each history" };

const settings = (parameters) => Object.entries(parameters).map(([name, value]) => `${name} ${value}`);

/** The interval of a ratio, taking the two errors as independent, which makes it a little wide. */
function lift(ours, theirs) {
  if (!ours.mean || !theirs.mean) return ["–"];
  const ratio = ours.mean / theirs.mean;
  const margin = ratio * Math.hypot(ours.margin / ours.mean, theirs.margin / theirs.mean);
  const signed = (value) => `${value < 1 ? "" : "+"}${percent(value - 1)}`;
  return [signed(ratio), `95%: ${signed(ratio - margin)} to ${signed(ratio + margin)}`];
}

function quality(tuning) {
  if (!tuning) {
    return card("Accuracy", note("This version was not validated: every parameter was set, or there was too little data."));
  }
  const { reports } = tuning, kinds = Object.keys(NAMES).filter((kind) => kind in reports);
  const ndcg = (kind) => reports[kind].accuracy["ndcg@10"];
  const series = (values) => kinds.map((kind) => ({ name: NAMES[kind], kind, values: values(reports[kind]) }));
  const lengths = Object.keys(reports.model.by_history_length);
  return [
    card("Accuracy",
      tiles(["NDCG@10", ndcg("model").mean.toFixed(3), `± ${ndcg("model").margin.toFixed(3)}`],
        ...kinds.slice(1).map((kind) => [`Over ${kind === "ease" ? "plain EASE" : kind}`, ...lift(ndcg("model"), ndcg(kind))]),
        ["Catalogue covered", percent(reports.model.coverage), `by lists of ${reports.model.list_length}`]),
      note(`Measured on ${count(tuning.users)} users, with ${HELD_OUT[tuning.split]} held out. The same data chose the parameters, so expect a little less.`)),
    h("div", { class: "charts" },
      card("NDCG@10 by history length",
        bars("Items in the history", lengths, series((report) => lengths.map((name) => report.by_history_length[name])))),
      card("Share of recommendations",
        curves("The catalogue, most popular first", series((report) => [0, ...report.exposure]))),
      card(`Tuning for ${tuning.metric.toUpperCase()}`,
        trials("Trial", tuning.trials.map((trial) => trial.score), (i) => settings(tuning.trials[i].parameters).join(", ")))),
  ];
}

function sources(reading) {
  const rows = reading.flatMap(({ source, read, kept, skipped }) => [
    [h("strong", {}, source), count(kept), `kept, of ${count(read)} read`, ""],
    ...Object.entries(skipped).map(([why, { rows, lines }]) => ["", count(rows), why, lines.join(", ")]),
  ]);
  return card("Trained on", table("Sources", ["Source", "Rows", "What became of them", "First lines"], rows));
}

export function modelView({ version }) {
  const view = h("div", { class: "stack" }, note("Loading…"));
  call(`models/${version}`).then((manifest) => show(view,
    card("Live model",
      tiles(["Kind", manifest.kind, `${manifest.solver} solver, ${when(manifest.trained_at)}`],
        ["Users", count(manifest.counts.users)], ["Items", count(manifest.counts.items)],
        ["Likes", count(manifest.counts.interactions)]),
      h("div", { class: "chips" }, settings(manifest.parameters).map((text) => badge(text)))),
    quality(manifest.tuning),
    sources(manifest.reading),
  ), (error) => show(view, problem(error)));
  return view;
}
