// The endpoint's routes. A failure is an Error whose message is fit to show to a writer.

const LOST = "The connection to the server was lost.";
const MESSAGES = {
  401: "Enter this server's API key.",
  413: "This is too long to send. Give only the paper itself, or its abstract.",
  500: "The server has failed. Your work is still here, so try again.",
  503: "The server is busy. Try again in a few seconds.",
  504: "The server took too long. Try again, or give a shorter text.",
};

const refusal = (status, message) => new Error(MESSAGES[status] ?? message ?? MESSAGES[500]);

async function call(route, body, signal) {
  const [isJson, key] = [body && !(body instanceof FormData), document.getElementById("key").value.trim()];
  if (/[^ -~]/.test(key)) throw refusal(401); // No header can hold such a key.
  const headers = {
    ...(isJson && { "Content-Type": "application/json" }),
    ...(key && { Authorization: `Bearer ${key}` }),
  };
  const request = { method: body ? "POST" : "GET", body: isJson ? JSON.stringify(body) : body };
  const response = await fetch(route, { ...request, headers, signal }).catch(() => {
    throw new Error("The server cannot be reached. Your work is still here, so try again when it is back.");
  });
  if (response.ok) return response;
  const reply = await response.json().catch(() => null);
  throw refusal(response.status, reply?.error?.message);
}

function whole(body) {
  return body.catch(() => {
    throw new Error(LOST);
  });
}

export const ask = async (route, body, signal) => whole((await call(route, body, signal)).json());

export const word = async (paragraphs) => whole((await call("v1/word", { paragraphs })).blob());

export function readFile(file, mostBytes, signal) {
  if (file.size >= mostBytes) throw new Error(`${file.name} is over ${mostBytes / 1e6} MB. Save a copy without its pictures.`);
  const body = new FormData();
  body.set("file", file);
  return ask("v1/read", body, signal);
}

/** Yields [name, data] for each event, of which the last is "summary". */
export async function* summarize(body, signal) {
  const response = await call("v1/summarize", { ...body, stream: true }, signal);
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let pending = "";
  for (let chunk; !(chunk = await whole(reader.read())).done; ) {
    const events = (pending + chunk.value).split("\n\n");
    pending = events.pop();
    for (const event of events) {
      const [, name, json] = event.match(/^event: (\w+)\ndata: (.*)/s);
      const data = JSON.parse(json);
      if (name === "error") throw refusal(data.error.status, data.error.message);
      yield [name, data];
      if (name === "summary") return;
    }
  }
  throw new Error(LOST);
}
