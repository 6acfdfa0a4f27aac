// The public episode API, called as any agent would call it.

/** A failed call, with a message for the visitor. `status` is 0 where no reply came. */
export class ApiError extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

const TIMEOUT_MS = 30_000;

/** GET `path`, or POST `body` to it. */
export const call = async (path, body) => (await send(path, body)).reply;

/** The same, with the `reply` also as `text`, and whether it is `repeated` from an earlier request. */
export async function send(path, body) {
  const post = body && { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  let response, text;
  try {
    response = await fetch(path, { ...post, signal: AbortSignal.timeout(TIMEOUT_MS) });
    text = await response.text();
  } catch {
    throw new ApiError("The connection to the server is lost.", 0);
  }
  // A proxy in front of the site answers in HTML when the site is down.
  const reply = response.headers.get("Content-Type")?.includes("json") ? JSON.parse(text) : null;
  if (response.ok && reply) return { reply, text, repeated: response.headers.has("Idempotent-Replayed") };
  const cause = reply?.detail ? `The server refused: ${reply.detail}` : `The server answered with status ${response.status}.`;
  throw new ApiError(cause, response.status);
}

const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;

/** The same call for a POSIX shell. */
export function asCurl(path, body) {
  const post = body ? ["-H 'Content-Type: application/json'", `-d ${quoted(JSON.stringify(body))}`] : [];
  return [`curl ${quoted(location.origin + path)}`, ...post].join(" \\\n");
}
