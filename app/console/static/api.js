// The public API. The key lives in this tab's session storage and nowhere else.

const KEY = "easerve-key";

export const hasKey = () => sessionStorage.getItem(KEY) !== null;
export const urlOf = (path) => new URL(path, location.href).href;

export function setKey(key) {
  if (key) sessionStorage.setItem(KEY, key);
  else sessionStorage.removeItem(KEY);
  dispatchEvent(new Event("keychange"));
}

/** A header holds bytes, and the service compares the key as UTF-8. */
const asBytes = (text) => String.fromCharCode(...new TextEncoder().encode(text.replace(/[\0-\x1f]/g, "")));

/** An error has the problem's `code`, if there is one, and `isOutage` if it is worth trying again. */
export async function call(path, { body, method = body ? "POST" : "GET", seconds = method === "GET" ? 10 : 60, key = sessionStorage.getItem(KEY) } = {}) {
  const headers = { "X-Easerve-Console": "1", ...(key && { "X-API-Key": asBytes(key) }), ...(body && { "Content-Type": "application/json" }) };
  let response, content;
  try {
    response = await fetch(path, { method, headers, body: JSON.stringify(body), signal: AbortSignal.timeout(1000 * seconds) });
    content = response.status === 204 ? {} : await response.json(); // a proxy's own error page is no JSON
  } catch (error) {
    const message = error.name === "TimeoutError" ? "The service is not answering." : "The service cannot be reached.";
    throw Object.assign(new Error(message), { isOutage: true });
  }
  if (response.ok || content.status === "no_model") return content;
  if (content.code === "bad_credentials" && key === sessionStorage.getItem(KEY)) {
    setKey(null);
    dispatchEvent(new Event("keyrefused"));
  }
  throw Object.assign(new Error(content.detail), { code: content.code, status: response.status, isOutage: response.status >= 500 });
}

/** The key as the service takes it: as it was given or, failing that, without the quotes that a paste brings. */
export async function acceptedKey(given) {
  for (const key of new Set([given.trim(), given.replace(/^[\s\p{Cf}\p{Pi}\p{Pf}"'`„‚]+|[\s\p{Cf}\p{Pi}\p{Pf}"'`]+$/gu, "")])) {
    try {
      await call("jobs", { key });
      return key;
    } catch (error) {
      if (error.code === "state_unavailable") return key; // it got past the check of the key
      if (error.status !== 401) throw error;
    }
  }
  throw new Error("That is not the key. It may have been cut off, or changed as it was copied.");
}

export const liveManifest = async () => call(`models/${(await call("health")).model.version}`);
