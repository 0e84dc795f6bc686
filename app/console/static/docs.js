// The examples get this shop's own ids, so that they work as they stand.

const json = (path) => fetch(path).then((response) => response.json());

Promise.all([json("openapi.json"), json("search?limit=2")]).then(([spec, { items = [], fields = [] }]) => {
  const own = { tent: items[0]?.item_id, stove: items.at(-1)?.item_id };
  const adapted = (_, value) => (typeof value === "string" && Object.hasOwn(own, value) && own[value]) || value;
  spec = JSON.parse(JSON.stringify(spec), adapted);
  if (!fields.includes("title")) delete spec.components.schemas.RecommendRequest.examples[0].fields;
  const key = sessionStorage.getItem("easerve-key");
  const page = SwaggerUIBundle({
    spec, dom_id: "#docs", validatorUrl: null, onComplete: () => key && page.preauthorizeApiKey("APIKeyHeader", key),
  });
});
