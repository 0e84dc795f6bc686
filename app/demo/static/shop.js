// A shop in four pages. Each line with `tell` is what a real shop's pages would say to the widget.

const tell = (...call) => (window.easerve ||= []).push(call);
const $ = (selector) => document.querySelector(selector);
const read = (name) => JSON.parse(sessionStorage.getItem(name));
const write = (name, value) => sessionStorage.setItem(name, JSON.stringify(value));
const pounds = (price) => price.toLocaleString("en-GB", { style: "currency", currency: "GBP" });
const post = (path, body = {}) =>
  fetch(path, { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) })
    .then((response) => response.json());

const address = new URLSearchParams(location.search), basket = read("basket") ?? [], account = read("account");

function draw(name, attributes = {}) {
  const page = document.importNode($(`template#${name}`).content, true);
  for (const shelf of page.querySelectorAll("easerve-shelf")) {
    for (const [key, value] of Object.entries(attributes)) shelf.setAttribute(key, value);
  }
  $("main").replaceChildren(page);
}

const pages = {
  async product() {
    const id = address.get("id"), product = await (await fetch(`products/${encodeURIComponent(id)}`)).json();
    if (!product.title) return draw("home");
    draw("product", { item: id });
    $("article img").src = `pictures/${encodeURIComponent(id)}.svg`;
    $("article h1").textContent = product.title;
    $(".price").textContent = pounds(product.price);
    $("article button").onclick = () => {
      tell("cart", id);
      write("basket", [...basket, { id, ...product }]);
      location.search = "page=basket";
    };
  },
  basket() {
    draw("basket-page", { items: basket.map(({ id }) => id).join(",") });
    for (const { title, price } of basket) $(".lines").appendChild(document.createElement("li")).textContent = `${title}, ${pounds(price)}`;
    $("main button").disabled = !basket.length;
    $("main button").onclick = async () => {
      $("main button").disabled = true;
      const items = basket.map(({ id }) => id);
      write("order", { items, ...await post("orders", { items, signed_in: Boolean(account) }) });
      write("basket", []);
      location.search = "page=checkout";
    };
  },
  checkout() {
    if (read("order")) tell("order", read("order").order_id, read("order").items);
    draw("checkout");
  },
};

$("#consent").checked = Boolean(read("consent"));
$("#consent").onchange = ({ target }) => {
  write("consent", target.checked);
  tell("consent", target.checked);
};
if (read("consent")) tell("consent", true);

if (account) tell("signIn", account.user_id, account.token);
$("#account").textContent = account ? "Sign out" : "Sign in";
$("#account").onclick = async () => {
  if (account) tell("signOut");
  write("account", account ? null : await post("sign-in"));
  location.reload();
};
$("#basket").textContent = `Basket (${basket.length})`;
(Object.hasOwn(pages, address.get("page")) ? pages[address.get("page")] : () => draw("home"))();
