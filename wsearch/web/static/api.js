// Talking to the server.

const UNREACHABLE = "The server does not answer. Is wsearch serve still running?";
const NO_TOKEN = "This page needs its token. Open the address that wsearch serve printed.";

// If the search itself is at fault, this has its `source`, and `problems` for each control.
class Refusal extends Error {
  constructor(message, details) {
    super(message);
    Object.assign(this, details);
  }
}

export async function send(path, body) {
  const token = localStorage.getItem("token");
  const headers = {
    "Content-Type": "application/json",
    ...(token && { Authorization: `Bearer ${token}` }),
  };
  const request = body ? { method: "POST", body: JSON.stringify(body), headers } : { headers };
  const response = await fetch(`api/page/${path}`, request).catch(() => {
    throw new Refusal(UNREACHABLE);
  });
  if (response.ok) return response;
  const { detail = response.statusText, ...details } = await response.json().catch(() => ({}));
  const { status } = response;
  throw new Refusal(status === 401 ? NO_TOKEN : detail, { status, ...details });
}

// A 19-digit id would be rounded as a number, so it stays text.
const keepLongIntegers = (_, value, context) =>
  Number.isInteger(value) && !Number.isSafeInteger(value) && /^-?\d+$/.test(context?.source)
    ? context.source
    : value;

export async function call(path, body) {
  const text = await (await send(path, body)).text();
  return /\d{16}/.test(text.replace(/\.\d+/g, ""))
    ? JSON.parse(text, keepLongIntegers)
    : JSON.parse(text); // Many times quicker
}

// Runs one task at a time, and then only the newest that waited. Replies therefore come in order,
// and a drag never builds up a queue.
export function newestOnly(task) {
  let waiting = null;
  let busy = false;
  return async (...given) => {
    waiting = given;
    if (busy) return;
    busy = true;
    try {
      while (waiting) {
        const next = waiting;
        waiting = null;
        await task(...next);
      }
    } finally {
      busy = false;
    }
  };
}
