// The public API. The key lives in this tab's session storage and nowhere else.

const KEY = "easerve-key";

export const hasKey = () => sessionStorage.getItem(KEY) !== null;
export const urlOf = (path) => new URL(path, location.href).href;

export function setKey(key) {
  if (key) sessionStorage.setItem(KEY, key);
  else sessionStorage.removeItem(KEY);
  dispatchEvent(new Event("keychange"));
}

export async function call(path, { body, key = sessionStorage.getItem(KEY) } = {}) {
  const headers = { ...(key && { "X-API-Key": key }), ...(body && { "Content-Type": "application/json" }) };
  const response = await fetch(path, { method: body ? "POST" : "GET", headers, body: JSON.stringify(body) })
    .catch(() => { throw new Error("The service cannot be reached."); });
  const isJson = response.headers.get("Content-Type")?.includes("json");
  const content = await (isJson ? response.json() : response.text());
  if (content.code === "bad_credentials" && hasKey()) setKey(null);
  if (response.ok || content.status === "no_model") return content;
  throw new Error(content.detail ?? `The service answered ${response.status}.`);
}
