// Talking to the server.

// The token arrives in the fragment, which browsers never send, and leaves the address at once.
// It is kept for this host and port, so that a bookmark opens in a new tab.
const given = new URLSearchParams(location.hash.slice(1)).get("token");
if (given) localStorage.setItem("token", given);

export async function send(path, body) {
  const token = localStorage.getItem("token");
  const headers = {
    "Content-Type": "application/json",
    ...(token && { Authorization: `Bearer ${token}` }),
  };
  const request = body ? { method: "POST", body: JSON.stringify(body), headers } : { headers };
  const response = await fetch(`api/${path}`, request).catch(() => {
    throw new Error("The server does not answer. Is wsearch serve still running?");
  });
  if (response.ok) return response;
  throw new Error((await response.json().catch(() => ({}))).detail ?? response.statusText);
}

// A 19-digit id would be rounded as a number, so it stays text.
const keepLongIntegers = (_, value, context) =>
  Number.isInteger(value) && !Number.isSafeInteger(value) ? (context?.source ?? value) : value;

export const call = async (path, body) =>
  JSON.parse(await (await send(path, body)).text(), keepLongIntegers);

// One request at a time, and then only the newest that waited. Replies therefore come in order,
// and a drag never builds up a queue.
export function newestOnly(path, show, fail) {
  let waiting = null;
  let busy = false;
  return async (body) => {
    waiting = body;
    if (busy) return;
    busy = true;
    while (waiting) {
      const sent = waiting;
      waiting = null;
      await call(path, sent)
        .then((reply) => show(reply, sent))
        .catch(fail);
    }
    busy = false;
  };
}
