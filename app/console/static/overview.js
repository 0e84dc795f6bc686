// Is it working, what does it earn, and what should be fixed?

import { call } from "./api.js";
import { days } from "./charts.js";
import { badge, card, h, note, prose, show, table, tiles } from "./dom.js";
import { experimentCard } from "./experiments.js";
import { loaded } from "./loading.js";
import { ago, count, money, percent, when } from "./words.js";

const DAYS = 30, DAY = 86_400_000, COLOURS = 6;
const PAGES = { try: "Try it", placements: "Placements", quality: "Is it good?", data: "Your data", training: "Training" };
const sum = (rows, name) => rows.reduce((total, one) => total + one[name], 0);

const attention = (concerns) => card(concerns.length ? "Needs attention" : "Nothing needs attention", concerns.length > 0 &&
  h("ul", { class: "lines", "aria-label": "Needs attention" }, concerns.map(({ problem, remedy, page }) =>
    h("li", {}, h("strong", {}, prose(problem)), note(prose(remedy), " ", page && h("a", { href: `#${page}` }, PAGES[page]))))));

function health({ traffic, trained_at, newest_order, schedule }) {
  const today = traffic.at(-1), errors = today.refused + today.failed;
  return card("Is it working?", tiles(
    ["Requests today", count(today.answered + errors), today.answered ? `${percent(today.cached, today.answered)} cached, ${percent(today.slow, today.answered)} over 0.1 s` : "in UTC"],
    ["Errors today", count(errors), Object.keys(today.errors).join(", ")],
    ["Newest order", newest_order ? ago(newest_order) : "–", newest_order ? when(newest_order) : "The data has no dates"],
    ["Trained", trained_at ? ago(trained_at) : "never", schedule ? `On the schedule ${schedule}` : "No schedule is set"]));
}

const requests = (traffic) => card("Requests", days(traffic.map(({ day }) => day),
  [["Answered", "answered", "good"], ["Refused", "refused", "warn"], ["Failed", "failed", "bad"]].map(([name, field, kind]) =>
    ({ name, kind, values: traffic.map((day) => day[field]) }))));

function byPlacement(placements, dates, field) {
  const groups = placements.slice(0, COLOURS).map((one) => [one.name, [one]]);
  if (placements.length > COLOURS) groups[COLOURS - 1] = ["The others", placements.slice(COLOURS - 1)];
  return days(dates, groups.map(([name, members], rank) => ({
    name, kind: `colour-${rank}`, values: dates.map((date) => sum(members.flatMap((one) => one.days.filter(({ day }) => day === date)), field)),
  })));
}

function earnings({ placements, shop, generated, note: caution }, dates) {
  if (!placements.length) return card("What it earns", note("Nothing is reported until a ", h("a", { href: "#placements" }, "placement"), " is on a page."));
  const credited = sum(placements, "revenue"), best = placements.toSorted((a, b) => b.revenue - a.revenue || b.clicks - a.clicks);
  return [
    card(`What it earned in ${DAYS} days`, generated && badge("Includes generated traffic", "warn"),
      tiles(["Credited revenue", money(credited), shop.revenue > 0 && `${percent(credited, shop.revenue, 1)} of the shop's`],
        ["All revenue", money(shop.revenue), `Orders: ${count(shop.orders)}`],
        ["Clicks", count(shop.clicks), `of ${count(shop.impressions)} items shown`]),
      table("Placements", ["Placement", "Shown", "Clicks", "Click rate", "Orders", "Revenue"], best.map((one) =>
        [h("a", { href: `#placements?${new URLSearchParams({ name: one.name })}` }, one.name), count(one.impressions), count(one.clicks),
          percent(one.clicks, one.impressions, 1), count(one.orders), money(one.revenue)])),
      note(caution)),
    h("div", { class: "charts" }, card("Credited revenue", byPlacement(best, dates, "revenue")), card("Clicks", byPlacement(best, dates, "clicks"))),
  ];
}

export function overviewView(signal) {
  async function report() {
    const dates = Array.from({ length: DAYS }, (_, n) => new Date(Date.now() - (DAYS - 1 - n) * DAY).toISOString().slice(0, 10));
    return [await call(`reports?from=${dates[0]}`), dates];
  }
  const traffic = h("div", { class: "charts" });
  const state = loaded(() => call("overview"), (overview) => {
    show(traffic, requests(overview.traffic), card("Is it good?", h("ul", { class: "lines" },
      overview.quality.filter(({ is_better }) => is_better !== null).map(({ intent, sentence }) => h("li", {}, h("code", {}, intent), " ", sentence))),
    note(h("a", { href: "#quality" }, "Every list, and how it was measured"))));
    return [health(overview), attention(overview.attention)];
  }, signal, 5000);
  const experiments = loaded(() => call("experiments"), (all) =>
    all.experiments.filter((one) => !one.stopped_at).map((one) => experimentCard(one, experiments.reload)), signal, 60_000);
  return h("div", { class: "stack" }, state, loaded(report, (content) => earnings(...content), signal, 5000), experiments, traffic);
}
