// Getting in, and choosing or creating a project.

import { call, projectApi, projectPath, session } from "./api.js";
import { card, field, form, h, select } from "./dom.js";
import { fileField, upload } from "./settings.js";

const welcome = (title, ...children) => h("section", { class: "card stack welcome" }, h("h1", {}, title), children);

export function signIn(done) {
  async function submit({ token }) {
    await call("GET", "me", { token: token.trim() });
    session.token = token.trim();
    done();
  }
  return welcome("Sign in",
    h("p", { class: "muted" }, "Labelers open the link that they were sent. Owners run ", h("code", {}, "samekind open"), " or give a token."),
    form(submit, { class: "stack" }, field("Token", h("input", { name: "token", type: "password", required: true })), h("button", { class: "primary" }, "Sign in")));
}

export function join(code, done) {
  async function submit({ name }) {
    session.token = (await call("POST", "redemptions", { json: { code, name } })).token;
    localStorage.setItem("invite", code);
    done();
  }
  return welcome("Welcome",
    form(submit, { class: "stack" }, field("Your name", h("input", { name: "name", required: true, maxlength: 100, autofocus: true, autocomplete: "name" })),
      h("button", { class: "primary" }, "Start")));
}

export async function home(me) {
  const { projects } = await call("GET", "projects");

  async function create({ name, ask, id, ignore, file }) {
    if (projects.includes(name)) throw new Error("There is already a project with that name.");
    const base = projectPath(name);
    await call("PUT", base, { json: { ask, id_column: id.trim() || null, ignore: ignore.split(",").map((each) => each.trim()).filter(Boolean) } });
    try {
      await upload(base, file);
    } catch (error) {
      if (!error.passing && !(await call("GET", `${base}/status`)).items) await call("DELETE", base);
      throw error;
    }
    location.hash = projectApi(name, me).link("overview");
  }

  return h("div", { class: "columns" }, h("h1", { class: "unseen" }, "Projects"),
    card("Projects", projects.length
      ? h("ul", { class: "projects" }, projects.map((name) => h("li", {}, h("a", { href: projectApi(name, me).link("overview") }, name))))
      : h("p", { class: "muted" }, "None yet.")),
    card("New project", form(create, { class: "stack" },
      field("Name", h("input", { name: "name", required: true, maxlength: 100 })), fileField(),
      field("Questions", select("ask", [["pair", "Pair: are these two the same kind?"], ["label", "Label: which group is this in?"], ["grid", "Grid: which of these do not belong?"],
        ["rule", "Rule: what share of such items is in each group?"], ["mixed", "Mixed: whichever tells most for its cost"]])),
      field("Column of ids (optional)", h("input", { name: "id" })),
      field("Columns to ignore, with commas between (optional)", h("input", { name: "ignore" })),
      h("div", {}, h("button", { class: "primary" }, "Create")))));
}
