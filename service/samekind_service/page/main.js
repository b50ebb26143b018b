// Routing. Links carry their secret after the #, which a browser never sends.

import { call, projectApi, session } from "./api.js";
import { button, card, form, h, show } from "./dom.js";
import { groups } from "./groups.js";
import { history as answerHistory } from "./history.js";
import { home, join, signIn } from "./home.js";
import { labeling } from "./labeling.js";
import { flush } from "./outbox.js";
import { overview } from "./overview.js";
import { search } from "./search.js";
import { fileField, settings, upload } from "./settings.js";

const producing = (project) => card("Add items",
  form(({ file }) => upload(project.base, file), { class: "stack" }, fileField(), h("div", {}, h("button", {}, "Upload"))));

const VIEWS = {
  admin: { overview, label: labeling, groups, search, history: answerHistory, settings },
  labeler: { label: labeling },
  producer: { upload: producing },
};
let leaving = new AbortController();

function go(hash) {
  history.replaceState(null, "", `#${hash}`);
  route();
}

function drawHeader(me, project, current) {
  const names = project ? Object.keys(VIEWS[me.role]) : [];
  show(document.getElementById("top"),
    h("a", { class: "brand", href: "#/" }, h("img", { src: "page/icon.svg", alt: "" }), "samekind"),
    project && h("span", { class: "project" }, project.name),
    h("nav", { class: "grow", "aria-label": "Views" }, names.length > 1 && names.map((name) =>
      h("a", { href: project.link(name), "aria-current": name === current && "page" }, name))),
    me && [h("span", { class: "muted" }, me.name), button("Sign out", () => ((session.token = null), go("/")), { class: "quiet" })]);
  document.title = project ? `${project.name} · samekind` : "samekind";
}

async function chosenView(signal) {
  const link = new URLSearchParams(location.hash.slice(1));
  if (link.has("token")) {
    session.token = link.get("token");
    history.replaceState(null, "", `#${link.get("to") ?? "/"}`);
  }
  const me = session.token && (await call("GET", "me").catch((error) => {
    if (error.status !== 401) throw error;
  }));
  drawHeader(me);
  if (link.has("invite") && !(me && link.get("invite") === localStorage.getItem("invite"))) return join(link.get("invite"), () => go("/"));
  if (!me) return signIn(route);
  flush();
  const [path, query] = location.hash.split("?");
  const [, named, wanted] = path.split("/").map(decodeURIComponent);
  const name = me.project ?? named;
  if (!name) return home(me);
  const views = VIEWS[me.role];
  const current = Object.hasOwn(views, wanted) ? wanted : Object.keys(views)[0];
  const project = projectApi(name, me);
  drawHeader(me, project, current);
  return views[current](project, signal, new URLSearchParams(query));
}

async function route() {
  leaving.abort();
  const { signal } = (leaving = new AbortController());
  const view = await chosenView(signal).catch((error) => {
    if (error.passing) setTimeout(() => signal.aborted || route(), 2000);
    return h("p", { class: "card", role: "alert" }, error.message);
  });
  if (!signal.aborted) show(document.getElementById("view"), view).querySelector("[autofocus]")?.focus();
}

addEventListener("hashchange", route);
route();
