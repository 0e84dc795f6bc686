// Is it good? A sentence for each intent, with the trainer's own figures behind a fold.

import { call, liveManifest } from "./api.js";
import { bars, curves, trials } from "./charts.js";
import { badge, card, fold, h, note, prose, table } from "./dom.js";
import { loaded } from "./loading.js";
import { INTENTS, count, percent } from "./words.js";

const NAMES = { model: "This model", ease: "Plain EASE", popularity: "Bestsellers" };
const HELD_OUT = { time: "the latest orders", last: "each user's last order", random: "a random part of each history" };

const settings = (parameters) => Object.entries(parameters).map(([name, value]) => `${name} ${value}`);
const figure = (one) => (one ? `${one.mean.toFixed(3)} ± ${one.margin.toFixed(3)}` : "–");

const verdicts = (quality) => card("Is it good?",
  h("ul", { class: "lines", "aria-label": "Each list" }, quality.map(({ intent, sentence, is_better }) => h("li", {},
    h("strong", {}, INTENTS[intent]), " ", h("code", {}, intent), " ", is_better === false && badge("No better", "bad"),
    h("p", { class: is_better === null && "note" }, prose(sentence)),
    is_better === false && intent !== "again" && note("See whether ", h("a", { href: "#data" }, "your data"), " was read as you meant. More orders, and an items file with categories, help most.")))),
  note("Training hides some orders, asks for lists of ten, and counts how many of the hidden items they hold. That is a test on the past. Only an experiment shows what a shelf earns."));

function tuningCharts({ reports, metric, trials: tried, users, split }) {
  const kinds = Object.keys(NAMES).filter((kind) => kind in reports), lengths = Object.keys(reports.model.by_history_length);
  const series = (values) => kinds.map((kind) => ({ name: NAMES[kind], kind, values: values(reports[kind]) }));
  const chart = (title, drawing) => h("div", {}, h("h3", {}, title), drawing);
  return [
    note(`Parameters were chosen on ${count(users)} users, with ${HELD_OUT[split]} held out. Their lists cover ${percent(reports.model.coverage)} of the catalogue.`),
    h("div", { class: "charts" },
      chart("NDCG@10 by history length", bars("Items in the history", lengths, series((report) => lengths.map((name) => report.by_history_length[name])))),
      chart("Share of recommendations", curves("The catalogue, most popular first", series((report) => [0, ...report.exposure]))),
      chart(`Tuning for ${metric.toUpperCase()}`, trials("Trial", tried.map((trial) => trial.score), (i) => settings(tried[i].parameters).join(", ")))),
  ];
}

const details = ({ kind, solver, parameters, intents, tuning }) => fold("Parameters and measurements",
  h("div", { class: "chips" }, [`model ${kind}`, `solver ${solver}`, ...settings(parameters)].map((text) => badge(text))),
  Object.keys(intents).length > 0 && [
    note("NDCG@10 runs from 0 to 1, and rewards a hit more the higher it stands. It depends on the shop as much as on the model, so compare it only along a row."),
    table("NDCG@10", ["Intent", "This model", "Bestsellers", "Their most bought", "Measured on"], Object.entries(intents).map(([intent, { model, baselines }]) =>
      [intent, figure(model), figure(baselines.popularity), figure(baselines["their most frequent"]), `${count(model.users)} orders`])),
  ],
  tuning && tuningCharts(tuning));

export const qualityView = (signal) => h("div", { class: "stack" },
  loaded(async () => (await call("overview")).quality, verdicts, signal, 10_000), loaded(liveManifest, details, signal, 10_000));
