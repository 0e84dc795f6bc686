import createClient from "openapi-fetch";
import type { paths } from "./schema";

const client = createClient<paths>({ baseUrl: "http://localhost:8000" });

export async function reasons(): Promise<string[]> {
  const { data, error } = await client.POST("/recommend", {
    body: { history: ["tent", { item_id: "mug", weight: -1 }], max_per: { brand: 2 }, explain: true },
  });
  if (error) throw new Error(error.detail);
  await client.GET("/items/{item_id}/similar", { params: { path: { item_id: "tent" } } });
  return data.items.flatMap((item) => item.because?.map((reason) => reason.item_id) ?? []);
}
