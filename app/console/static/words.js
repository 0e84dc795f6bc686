// How figures, times and intents are written.

export const INTENTS = {
  discover: "Something new", next: "Their next order", again: "Buy again", together: "Goes with these",
  similar: "Stands in for these", popular: "What sells now",
};

export const count = (number) => number.toLocaleString("en");
export const money = (amount) => amount.toLocaleString("en", { minimumFractionDigits: 2, maximumFractionDigits: 2 });
export const percent = (part, whole = 1, digits = 0) => (whole ? `${(100 * part / whole).toFixed(digits)}%` : "–");
export const when = (time) => new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "medium" });

export function ago(time) {
  const seconds = (Date.now() - new Date(time)) / 1000;
  const unit = Object.entries({ year: 31_557_600, day: 86_400, hour: 3600, minute: 60 }).find(([, size]) => seconds >= 2 * size);
  return unit ? `${Math.round(seconds / unit[1])} ${unit[0]}s ago` : "just now";
}
