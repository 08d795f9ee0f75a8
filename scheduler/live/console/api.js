// Calls the API as any program does. There is no cookie, so no other page can act in a user's name.

const RETRIES = 2;
const READ_TIMEOUT_MS = 40000;

export const session = {
  get token() {
    return localStorage.getItem("token");
  },
  start(grant) {
    localStorage.setItem("token", grant.token);
  },
  end() {
    localStorage.removeItem("token");
    location.reload();
  },
};

// A post that meets a network fault is sent again under the same key, so it counts once.
export async function request(method, path, body, signal) {
  const token = session.token;
  const headers = { "Content-Type": "application/json", Authorization: `Bearer ${token}` };
  if (method === "POST") headers["Idempotency-Key"] = crypto.getRandomValues(new Uint32Array(4)).join("-");
  let response;
  for (let attempt = 0; !response; attempt++) {
    try {
      response = await fetch(`/api/${path}`, { method, headers, signal, body: body && JSON.stringify(body) });
    } catch {
      if (attempt === RETRIES || method !== "POST") throw new Error("The server cannot be reached.");
      await new Promise((resolve) => setTimeout(resolve, 400));
    }
  }
  if (response.ok) return response;
  if (response.status === 401 && method === "GET" && token === session.token) session.end();
  const reason = await response.json().catch(() => ({ detail: `The server answered ${response.status}.` }));
  throw Object.assign(new Error(reason.detail), { status: response.status });
}

export async function send(method, path, body, signal) {
  const response = await request(method, path, body, signal);
  return response.status === 204 ? null : response.json();
}

export const post = (path, body = {}) => send("POST", path, body);

export function get(path, query = {}, timeoutMs = READ_TIMEOUT_MS) {
  return send("GET", `${path}?${new URLSearchParams(query)}`, undefined, AbortSignal.timeout(timeoutMs));
}

// address`cameras/${id}/take` keeps whatever is in the id inside its own part of the path.
export const address = (parts, ...values) => String.raw(parts, ...values.map(encodeURIComponent));
