// The endpoint's routes. A failure is an Error whose message is fit to show.

async function call(route, { body, key, signal }) {
  const isJson = body && !(body instanceof FormData);
  const headers = {
    ...(isJson && { "Content-Type": "application/json" }),
    ...(key && { Authorization: `Bearer ${key}` }),
  };
  const request = { method: body ? "POST" : "GET", body: isJson ? JSON.stringify(body) : body };
  const response = await fetch(route, { ...request, headers, signal }).catch((error) => {
    throw signal?.aborted ? error : new Error("The server cannot be reached.");
  });
  if (response.ok) return response;
  if (response.status === 401) throw new Error("Enter this server's API key.");
  const reply = await response.json().catch(() => null);
  throw new Error(reply?.error?.message ?? `The server answered ${response.status}.`);
}

export const get = async (route, key) => (await call(route, { key })).json();

export const check = async (body, key, signal) =>
  (await call("v1/check", { body, key, signal })).json();

/** Yields [name, data] for each event, of which the last is "summary". */
export async function* summarize(input, options, key, signal) {
  let body = { text: input, ...options, stream: true };
  if (input instanceof File) {
    body = new FormData();
    for (const field of Object.entries({ file: input, ...options, stream: true })) body.set(...field);
  }
  const response = await call("v1/summarize", { body, key, signal });
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let pending = "";
  for (let chunk; !(chunk = await reader.read()).done; ) {
    const events = (pending + chunk.value).split("\n\n");
    pending = events.pop();
    for (const event of events) {
      const [, name, json] = event.match(/^event: (\w+)\ndata: (.*)/s);
      const data = JSON.parse(json);
      if (name === "error") throw new Error(data.error.message);
      yield [name, data];
      if (name === "summary") return;
    }
  }
  throw new Error("The connection ended before the draft did.");
}
