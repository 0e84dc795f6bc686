// easerve's shelf: <easerve-shelf placement="product-page" item="tent"></easerve-shelf>
// A page speaks to it with (window.easerve ||= []).push(["consent", true]). See docs/widget.md.
(() => {
  "use strict";
  if (customElements.get("easerve-shelf")) return;

  const script = document.currentScript;
  const STORE = `easerve:${new URL(".", script.src)}`;
  const WAIT = 3000, SEEN_AFTER = 250, MOST_HISTORY = 100, MOST_UNSENT = 200, MOST_AT_ONCE = 50;
  const fresh = () => ({ history: [], unsent: [] });
  // `visitor` and `user` are {user_id, token}. Only what is in `memory` is ever stored.
  let memory = fresh(), user, viewed, consent = false, hasVisitors = true, work = Promise.resolve();

  const who = () => consent && (user || memory.visitor);
  const inTurn = (step) => (work = work.then(step).catch(() => {}));
  const randomId = () => crypto.getRandomValues(new Uint32Array(3)).join("-");

  async function post(path, body, token) {
    const response = await fetch(new URL(path, script.src), {
      method: "POST",
      headers: { "Content-Type": "application/json", ...(token && { Authorization: `Bearer ${token}` }) },
      body: JSON.stringify(body),
      credentials: "omit",
      keepalive: path === "events",
      signal: AbortSignal.timeout(WAIT),
    });
    if (response.status === 401) forgetToken(token);
    if (!response.ok) throw Object.assign(new Error(), await response.json());
    return response.json();
  }

  // What is remembered

  function stored() {
    try {
      return { ...fresh(), ...JSON.parse(localStorage.getItem(STORE)) };
    } catch {
      return memory;
    }
  }

  /** Another tab may have written meanwhile, so each change starts from what is stored. */
  function remember(change) {
    if (consent) memory = stored();
    change(memory);
    memory.history = memory.history.slice(-MOST_HISTORY);
    memory.unsent = memory.unsent.slice(-MOST_UNSENT);
    try {
      if (consent) localStorage.setItem(STORE, JSON.stringify(memory));
    } catch { /* storage is full or barred, so this page's memory is all there is */ }
  }

  function forgetAll() {
    memory = fresh();
    try {
      localStorage.removeItem(STORE);
    } catch { /* then nothing was stored */ }
  }

  function forgetToken(token) {
    if (token === user?.token) user = undefined;
    else remember((m) => m.visitor?.token === token && delete m.visitor);
  }

  async function identify() {
    if (!consent) return;
    const { visitor } = memory;
    if (user && visitor) {
      await send(visitor);
      await post("users/merge", { user_id: user.user_id, visitor_id: visitor.user_id, visitor_token: visitor.token }, user.token)
        .catch((error) => { if (!(error.status < 429)) throw error; });
      remember((m) => delete m.visitor);
    } else if (!user && hasVisitors && !(visitor?.expires_at > Date.now() / 1000)) {
      const made = await post("visitors", {}).catch((error) => { hasVisitors = error.status !== 403; });
      remember((m) => { m.visitor = made; });
    }
  }

  // What is reported. An event stays in memory until it is accepted, so a page may leave at any time.

  let timer;
  function report(event, delay = 0) {
    if (!consent && event.placement) return;
    remember((m) => {
      m.unsent.push({ ...event, event_id: randomId() });
      if (!event.placement) m.history.push({ item_id: event.item_id, event: event.event, timestamp: new Date().toISOString() });
    });
    clearTimeout(timer);
    timer = setTimeout(() => inTurn(send), delay);
  }

  async function send(as = who()) {
    if (consent && !as && !hasVisitors) remember((m) => { m.unsent = []; });
    while (as && consent && memory.unsent.length) {
      const events = memory.unsent.slice(0, MOST_AT_ONCE), ids = events.map((event) => event.event_id);
      await post("events", { events: events.map((event) => ({ ...event, user_id: as.user_id })) }, as.token)
        .catch((error) => { if (error.status !== 422) throw error; });
      remember((m) => { m.unsent = m.unsent.filter((event) => !ids.includes(event.event_id)); });
    }
  }

  const sendNow = () => send().catch(() => {});
  addEventListener("pagehide", sendNow);
  document.addEventListener("visibilitychange", () => document.hidden && sendNow());

  // The shelves

  const sheet = new CSSStyleSheet();
  sheet.replaceSync(`
    :host { display: block; margin: 1.5em 0; min-width: 0; }
    :host(:not([ready])), :host([hidden]) { display: none !important; }
    h2 { margin: 0 0 .6em; font: inherit; font-size: 1.25em; font-weight: 600; }
    ul { display: grid; grid-auto-flow: column; gap: var(--easerve-gap, 1em); margin: -4px; padding: 4px 4px .75em;
      grid-auto-columns: var(--easerve-card-width, min(11em, 42%)); list-style: none; contain: inline-size;
      overflow-x: auto; scroll-snap-type: x proximity; scroll-padding: 4px; scrollbar-width: thin; }
    li { scroll-snap-align: start; }
    a { display: grid; gap: .3em; color: inherit; text-decoration: none; border-radius: var(--easerve-radius, .5em); }
    a[href]:hover [part=title] { text-decoration: underline; }
    a:focus-visible { outline: 2px solid; outline-offset: 2px; }
    [part=picture] { width: 100%; aspect-ratio: var(--easerve-ratio, 1); margin-bottom: .2em; object-fit: cover;
      border-radius: inherit; background: color-mix(in srgb, currentColor 7%, transparent); }
    [part=title] { display: -webkit-box; -webkit-box-orient: vertical; -webkit-line-clamp: 2; overflow: hidden;
      overflow-wrap: anywhere; line-height: 1.3; }
    [part=price] { font-weight: 600; }
    .bare a { height: 100%; box-sizing: border-box; padding: .8em; align-content: space-between;
      border: 1px solid color-mix(in srgb, currentColor 20%, transparent); }`);

  function element(tag, part, ...children) {
    const made = document.createElement(tag);
    made.part = part;
    made.append(...children.filter(Boolean));
    return made;
  }

  function webAddress(text) {
    try {
      const url = text && new URL(text, location.href);
      return /^https?:$/.test(url.protocol) ? url.href : undefined;
    } catch {
      return undefined;
    }
  }

  const timers = new WeakMap(), onSeen = new WeakMap();
  const watcher = new IntersectionObserver((entries) => {
    for (const { target, intersectionRatio } of entries) {
      clearTimeout(timers.get(target));
      if (intersectionRatio >= 0.5) timers.set(target, setTimeout(onSeen.get(target), SEEN_AFTER));
    }
  }, { threshold: 0.5 });

  class Shelf extends HTMLElement {
    static observedAttributes = ["placement", "item", "items", "intent", "limit", "filter"];
    #root = this.attachShadow({ mode: "open" });
    #cards = [];
    #seen = new Set();

    connectedCallback() {
      this.#root.adoptedStyleSheets = [sheet];
      refresh();
    }

    attributeChangedCallback() {
      this.#seen.clear();
      refresh();
    }

    #option(name) {
      return this.getAttribute(name) || script.dataset[name] || undefined;
    }

    /** Returns the ids that it shows. */
    async fill(shown) {
      const given = this.getAttribute("item") ? [this.getAttribute("item")] : this.getAttribute("items")?.split(",").map((id) => id.trim()).filter(Boolean);
      const [placement, filter] = ["placement", "filter"].map((name) => this.getAttribute(name) || undefined);
      const ask = (as) => post("recommend", {
        placement, filter, card: true, exclude_items: shown, user_id: as ? as.user_id : undefined,
        intent: this.getAttribute("intent") || (given && !placement ? "similar" : undefined),
        limit: Number(this.getAttribute("limit")) || undefined,
        history: given ?? (as ? [] : memory.history), // the service knows the history of one whom it records
      }, as?.token);
      const as = who();
      const { items } = await ask(as).catch((error) => (as && error.status ? ask() : Promise.reject(error))).catch((error) => {
        if (error.detail) console.warn(`easerve: ${error.detail}`);
        return { items: [] };
      });
      const cards = items.map((item) => this.#valuesOf(item));
      if (JSON.stringify(cards) !== this.drawn) this.#draw(cards);
      for (const card of this.#cards) { // one that was in view before the consent counts from now
        watcher.unobserve(card);
        watcher.observe(card);
      }
      return items.map((item) => item.item_id);
    }

    #valuesOf({ item_id, fields }) {
      const filled = (name) => this.#option(name)?.replace(/\{(\w+)\}/g, (_, key) =>
        encodeURIComponent(key === "id" ? item_id : fields[key] ?? ""));
      let { price } = fields;
      if (typeof price === "number") {
        const currency = this.#option("currency");
        try {
          price = price.toLocaleString(document.documentElement.lang || undefined,
            currency ? { style: "currency", currency } : { minimumFractionDigits: 2 });
        } catch { /* the page's language or currency is not a valid one */ }
      }
      return {
        ...fields, item_id, price, title: fields.title ?? item_id,
        link: webAddress(filled("link") ?? fields.url ?? fields.link),
        image: webAddress(filled("image") ?? [fields.image].flat()[0]),
      };
    }

    #draw(cards) {
      const template = this.querySelector(":scope > template"), heading = this.getAttribute("heading");
      const hasPictures = cards.some((values) => values.image);
      for (const card of this.#cards) {
        watcher.unobserve(card);
        card.remove();
      }
      this.drawn = JSON.stringify(cards);
      this.#cards = cards.map((values) => this.#tracked(template ? fromTemplate(template, values) : plainCard(values, hasPictures), values));
      const list = element("ul", "list", template && document.createElement("slot"));
      list.className = hasPictures ? "" : "bare";
      list.setAttribute("aria-label", heading ?? "Recommendations");
      (template ? this : list).append(...this.#cards);
      this.#root.replaceChildren(...(heading ? [element("h2", "heading", heading)] : []), list);
      this.toggleAttribute("ready", cards.length > 0);
    }

    #tracked(card, { item_id }) {
      const placement = this.getAttribute("placement");
      const seen = () => {
        if (!consent || !placement || !card.isConnected || this.#seen.has(item_id)) return;
        if (document.hidden) return document.addEventListener("visibilitychange", seen, { once: true });
        this.#seen.add(item_id);
        report({ item_id, event: "impression", placement }, 500);
      };
      const clicked = (event) => {
        if (event.button > 1 || !placement) return;
        seen();
        report({ item_id, event: "click", placement });
        sendNow();
      };
      onSeen.set(card, seen);
      card.addEventListener("click", clicked);
      card.addEventListener("auxclick", clicked);
      return card;
    }
  }

  function plainCard({ title, price, link, image }, hasPictures) {
    let picture = hasPictures && element(image ? "img" : "span", "picture");
    if (image) {
      Object.assign(picture, { src: image, alt: "", loading: "lazy" });
      picture.onerror = () => picture.replaceWith(element("span", "picture"));
    }
    const anchor = element("a", "card", picture, element("span", "title", String(title)), price != null && element("span", "price", String(price)));
    if (link) anchor.href = link;
    return element("li", "item", anchor);
  }

  /** `data-field` names a value: for a link its address, for a picture its source, and otherwise its text. */
  function fromTemplate(template, values) {
    const card = element("div", "item", template.content.cloneNode(true));
    card.setAttribute("role", "listitem");
    for (const node of card.querySelectorAll("[data-field]")) {
      const value = values[node.dataset.field], attribute = { A: "href", IMG: "src" }[node.tagName];
      if (!attribute) node.textContent = [value ?? ""].flat().join(", ");
      else if (webAddress(value)) node.setAttribute(attribute, webAddress(value));
    }
    return card;
  }

  let isAsked = false;
  /** Shelves are filled from the top of the page down, each without the items of those above. */
  function refresh() {
    if (isAsked) return;
    isAsked = true;
    setTimeout(() => inTurn(async () => {
      isAsked = false;
      const product = document.querySelector("easerve-shelf[item]")?.getAttribute("item");
      if (product) actions.view(product);
      await identify().then(() => send()).catch(() => {});
      const shown = [];
      for (const shelf of document.querySelectorAll("easerve-shelf")) shown.push(...await shelf.fill([...shown]));
    }));
  }

  // What a page can say

  const actions = {
    consent(isGiven = true) {
      if (!isGiven) forgetAll();
      if (Boolean(isGiven) === consent) return;
      const { history, unsent } = memory;
      consent = Boolean(isGiven);
      remember((m) => {
        m.history.push(...history);
        m.unsent.push(...unsent);
      });
      refresh();
    },
    view(id) {
      if (String(id) !== viewed) report({ item_id: id, event: "view" });
      viewed = String(id);
    },
    cart: (id) => report({ item_id: id, event: "add_to_cart" }),
    order: (order_id, ids) => ids.forEach((id) => report({ item_id: id, event: "purchase", order_id })),
    signIn(user_id, token) {
      user = { user_id, token };
      refresh();
    },
    signOut() {
      sendNow();
      user = undefined;
      forgetAll();
      refresh();
    },
    refresh,
  };

  const push = (...calls) => calls.forEach(([name, ...values]) => actions[name]?.(...values));
  const waiting = Array.isArray(window.easerve) ? window.easerve : [];
  window.easerve = { ...actions, push, userId: () => (who() || {}).user_id };
  if (script.dataset.consent === "true") actions.consent();
  push(...waiting);
  customElements.define("easerve-shelf", Shelf);
})();
