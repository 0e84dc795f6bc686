// What the placements earn, and what the experiments say.

import { call } from "./api.js";
import { days } from "./charts.js";
import { badge, card, count, h, note, problem, show, table, tiles } from "./dom.js";

const DAYS = 30, DAY = 86_400_000;
const money = (amount) => amount.toLocaleString("en", { minimumFractionDigits: 2, maximumFractionDigits: 2 });
const share = (part, whole) => (whole ? `${(100 * part / whole).toFixed(1)}%` : "–");

function earnings({ placements, shop, generated, note: caution }, dates) {
  if (!placements.length) return card("No placement yet", note("Save one with easerve placements save, and put its shelf on a page."));
  const daily = (periods, name) => dates.map((date) =>
    periods.reduce((sum, period) => sum + (period.days.find(({ day }) => day === date)?.[name] ?? 0), 0));
  const credited = placements.reduce((sum, { revenue }) => sum + revenue, 0);
  return [
    card(`The last ${DAYS} days`, generated && badge("Includes generated traffic", "warn"),
      tiles(["Credited revenue", money(credited), `${share(credited, shop.revenue)} of the shop's`],
        ["All revenue", money(shop.revenue), `${count(shop.orders)} orders`],
        ["Clicks", count(shop.clicks), `of ${count(shop.impressions)} items shown`]),
      note(caution)),
    h("div", { class: "charts" },
      card("Revenue", days(dates, [
        { name: "Credited", kind: "model", values: daily(placements, "revenue") },
        { name: "All", kind: "popularity", values: daily([shop], "revenue") }])),
      card("Clicks", days(dates, [{ name: "All placements", kind: "model", values: daily([shop], "clicks") }]))),
    card("Placements", table("Placements", ["Placement", "Shown", "Clicks", "Click rate", "Orders", "Revenue", "Best item"],
      placements.map((one) => [h("strong", {}, one.name), count(one.impressions), count(one.clicks),
        share(one.clicks, one.impressions), count(one.orders), money(one.revenue), one.top_items[0]?.item_id ?? "–"]))),
  ];
}

const experiment = ({ name, placement, summary, arms, winner, stopped_at }) =>
  card(`Experiment ${name}, on ${placement}`, badge(stopped_at ? "stopped" : "running", stopped_at ? "" : "good"), h("p", {}, summary),
    table(`Arms of ${name}`, ["Arm", "Users", "Buyers", "Revenue", "For each user, outliers capped"], Object.entries(arms).map(([arm, one]) =>
      [[arm, " ", arm === winner && badge("winner", "good")], count(one.users), count(one.buyers), money(one.revenue), money(one.revenue_per_user)])));

export function resultsView() {
  const view = h("div", { class: "stack" }, note("Loading…"));
  const dates = Array.from({ length: DAYS }, (_, n) => new Date(Date.now() - (DAYS - 1 - n) * DAY).toISOString().slice(0, 10));
  Promise.all([call(`reports?from=${dates[0]}`), call("experiments")]).then(
    ([report, { experiments }]) => show(view, earnings(report, dates), experiments.map(experiment)),
    (error) => show(view, problem(error)));
  return view;
}
