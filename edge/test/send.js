// An HTTP client that, unlike fetch, can declare a length and not send it, stall, and hang up.
import { request } from "node:http";

/** Starts a request on a connection of its own. `reply` resolves when the head of the response has come. */
export function begin(url, { method = "POST", headers = {} } = {}) {
  const outgoing = request(url, { method, headers: { Connection: "keep-alive", ...headers }, agent: false });
  const reply = new Promise((resolve, reject) => outgoing.on("response", resolve).on("error", reject));
  reply.catch(() => {});
  outgoing.flushHeaders();
  return { outgoing, reply };
}

/** Reads a whole response, and closes its connection. */
export async function finish({ outgoing, reply }) {
  try {
    const incoming = await reply;
    const text = Buffer.concat(await incoming.toArray()).toString();
    return { status: incoming.statusCode, headers: incoming.headers, text };
  } finally {
    outgoing.destroy();
  }
}

/** Sends a body, with its length unless `chunked` is set. With `unended`, the server is left waiting for more. */
export function send(url, body = "", { chunked, unended, method, headers } = {}) {
  const length = chunked ? {} : { "Content-Length": body.length };
  const exchange = begin(url, { method, headers: { ...length, ...headers } });
  exchange.outgoing[unended ? "write" : "end"](body);
  return finish(exchange);
}

/** Sends a multipart form as a browser writes it. Each part is [name, bytes, file name]. */
export async function sendForm(url, parts) {
  const form = new FormData();
  for (const [name, bytes, filename] of parts) form.append(name, new Blob([bytes]), filename);
  const encoded = new Response(form);
  const headers = { "Content-Type": encoded.headers.get("Content-Type") };
  return send(url, Buffer.from(await encoded.arrayBuffer()), { headers });
}
