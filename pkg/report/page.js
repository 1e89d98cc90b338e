"use strict";

const byId = (id) => document.getElementById(id);
const all = (selector, within = document) => [...within.querySelectorAll(selector)];

const rows = all("#changes details");
const tags = all("[data-tag]");
const boxes = all(".box");
const edges = all(".edge");
const tools = byId("tools");
const search = byId("search");

// The address is the only state: #q=text&kind=Service, or just a resource's id.
function readAddress() {
  const hash = location.hash.slice(1);
  return Object.fromEntries(hash.includes("=") ? new URLSearchParams(hash) : [["resource", hash]]);
}

function addressOf(state) {
  const entries = Object.entries(state).filter(([, value]) => value);
  const onlyResource = entries.length === 1 && state.resource;
  return "#" + (onlyResource ? state.resource : new URLSearchParams(entries));
}

function go(state) {
  history.pushState(null, "", addressOf(state));
  show();
}

const changed = (changes) => ({ ...readAddress(), resource: "", ...changes });
const toggled = (name, value) => changed({ [name]: readAddress()[name] === value ? "" : value });

// A search covers what a row shows when it is opened, and not the unchanged lines that it folds away.
const searchTexts = new Map();
function searchText(row) {
  if (!searchTexts.has(row)) {
    const parts = all("summary, p, pre > :not(button, .context)", row).map((part) => part.textContent);
    searchTexts.set(row, [row.dataset.fields, ...parts].join(" ").toLowerCase());
  }
  return searchTexts.get(row);
}

function matcher(state) {
  const words = (state.q ?? "").toLowerCase().split(/\s+/).filter(Boolean);
  return (row) =>
    ["namespace", "kind", "box"].every((name) => !state[name] || row.dataset[name] === state[name]) &&
    (!state.tag || row.classList.contains(state.tag)) &&
    !(state.labels && row.classList.contains("only-labels")) &&
    words.every((word) => searchText(row).includes(word));
}

function showControls(state) {
  if (search.value !== (state.q ?? "")) {
    search.value = state.q ?? "";
  }
  byId("namespace").value = state.namespace ?? "";
  byId("kind").value = state.kind ?? "";
  byId("labels")?.setAttribute("aria-pressed", Boolean(state.labels));
  for (const tag of tags) {
    tag.setAttribute("aria-pressed", tag.dataset.tag === state.tag);
  }
  for (const box of boxes) {
    box.setAttribute("aria-pressed", box.dataset.box === state.box);
  }
  for (const edge of edges) {
    edge.classList.toggle("near", edge.dataset.from === state.box || edge.dataset.to === state.box);
  }
}

function show() {
  const state = readAddress();
  const matches = matcher(state);
  showControls(state);
  for (const row of rows) {
    row.hidden = !matches(row);
  }
  const shown = rows.filter((row) => !row.hidden).length;
  byId("shown").textContent = `${shown} of ${rows.length}`;
  byId("nothing").hidden = shown > 0;
  const linked = rows.find((row) => row.id === state.resource);
  if (linked) {
    linked.open = true;
    linked.scrollIntoView();
    linked.firstChild.focus({ preventScroll: true });
  }
}

// Typing makes one step in the history, not one for each key.
function searched() {
  const state = changed({ q: search.value });
  if (readAddress().q && state.q) {
    history.replaceState(null, "", addressOf(state));
    show();
  } else {
    go(state);
  }
}

// A link keeps the filter, unless that hides its resource.
function followLink(event) {
  const link = event.target.closest("a");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) {
    return;
  }
  event.preventDefault();
  const resource = link.getAttribute("href").slice(1);
  go(byId(resource).hidden ? { resource } : changed({ resource }));
}

function showContext(event) {
  if (event.target.matches("pre > button")) {
    const context = event.target.nextElementSibling;
    context.hidden = !context.hidden;
    event.target.setAttribute("aria-expanded", !context.hidden);
  }
}

function expand() {
  const button = byId("expand");
  const open = button.textContent === "Expand all";
  for (const row of rows.filter((row) => !open || !row.hidden)) {
    row.open = open;
  }
  button.textContent = open ? "Collapse all" : "Expand all";
}

// A browser does not scroll to a focused element that is in the window but under the toolbar.
function uncoverFocus(event) {
  const covered = tools.getBoundingClientRect().bottom - event.target.getBoundingClientRect().top;
  if (covered > 0 && event.target.matches(":focus-visible")) {
    event.target.scrollIntoView({ block: "start" });
  }
}

function measureToolbar() {
  const height = getComputedStyle(tools).position === "sticky" ? tools.offsetHeight + 2 : 0;
  byId("changes").style.setProperty("--toolbar", `${height}px`);
}

// A box lists all that it counts, so choosing one drops the other filters.
function listenToBox(box) {
  const choose = () => go(readAddress().box === box.dataset.box ? {} : { box: box.dataset.box });
  box.addEventListener("click", choose);
  box.addEventListener("keydown", (event) => {
    if (event.key === "Enter" || event.key === " ") {
      event.preventDefault();
      choose();
    }
  });
}

if (rows.length > 0) {
  search.addEventListener("input", searched);
  for (const name of ["namespace", "kind"]) {
    byId(name).addEventListener("change", (event) => go(changed({ [name]: event.target.value })));
  }
  for (const tag of tags) {
    tag.addEventListener("click", () => go(toggled("tag", tag.dataset.tag)));
  }
  boxes.forEach(listenToBox);
  byId("labels")?.addEventListener("click", () => go(toggled("labels", "hide")));
  byId("expand").addEventListener("click", expand);
  byId("reset").addEventListener("click", () => go({}));
  byId("changes").addEventListener("click", showContext);
  byId("changes").addEventListener("focusin", uncoverFocus);
  document.addEventListener("click", followLink);
  document.addEventListener("keydown", (event) => {
    if (event.key === "/" && event.target !== search) {
      event.preventDefault();
      search.focus();
    }
  });
  addEventListener("popstate", show);
  addEventListener("pageshow", show);
  tools.hidden = false;
  new ResizeObserver(measureToolbar).observe(tools);
  measureToolbar();
  show();
}
