// Requests to the service. The token stays in this browser's storage and travels only in a header.

export const session = {
  get token() { return localStorage.getItem("token"); },
  set token(value) { value ? localStorage.setItem("token", value) : localStorage.removeItem("token"); },
};

export async function send(method, path, { json, body, query, token = session.token, keepalive } = {}) {
  const given = Object.entries(query ?? {}).filter(([, value]) => value !== "" && value != null);
  const headers = { ...(token && { Authorization: `Bearer ${token}` }), ...(json && { "Content-Type": "application/json" }) };
  const banner = document.getElementById("offline");
  let response;
  try {
    response = await fetch(`v1/${path}?${new URLSearchParams(given)}`,
      { method, headers, keepalive, body: json ? JSON.stringify(json) : body });
  } catch {
    banner.textContent = "The connection is lost. Your answers are kept here, and sent when it is back.";
    banner.hidden = false;
    throw Object.assign(new Error("The service cannot be reached."), { passing: true });
  }
  banner.hidden = true;
  if (response.ok) return response;
  const { status } = response;
  const { error = `The service answered ${status}.` } = await response.json().catch(() => ({}));
  throw Object.assign(new Error(error), { status, passing: status === 429 || status >= 500 });
}

export async function call(...request) {
  const response = await send(...request);
  return response.status === 204 ? null : response.json();
}

export const projectPath = (name) => `projects/${encodeURIComponent(name)}`;

export function projectApi(name, me) {
  const base = projectPath(name);
  return {
    name,
    me,
    base,
    link: (view, query) => `#/${encodeURIComponent(name)}/${view}${query ? `?${new URLSearchParams(query)}` : ""}`,
    get: (path, query) => call("GET", base + path, { query }),
    post: (path, json) => call("POST", base + path, { json: { labeler: me.name, ...json } }),
  };
}

export async function download(path, query, filename) {
  const url = URL.createObjectURL(await (await send("GET", path, { query })).blob());
  Object.assign(document.createElement("a"), { href: url, download: filename }).click();
  setTimeout(() => URL.revokeObjectURL(url), 60_000);
}
