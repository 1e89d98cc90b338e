"use strict";

const byId = (id) => document.getElementById(id);
const all = (selector) => [...document.querySelectorAll(selector)];

const rows = all("#changes details").map((element) => ({
  element,
  text: `${element.firstChild.textContent} ${element.dataset.fields}`.toLowerCase(),
}));
const tags = all("[data-tag]");
const boxes = all(".box");
const edges = all(".edge");
const search = byId("search");

const isPressed = (control) => control.getAttribute("aria-pressed") === "true";
const shownRows = () => rows.map((row) => row.element).filter((element) => !element.hidden);

function filter() {
  const words = search.value.toLowerCase().split(/[\s/]+/);
  const tag = tags.find(isPressed)?.dataset.tag;
  const box = boxes.find(isPressed)?.dataset.box;
  for (const { element, text } of rows) {
    element.hidden = !(
      words.every((word) => text.includes(word)) &&
      (!tag || element.classList.contains(tag)) &&
      (!box || element.dataset.box === box)
    );
  }
  for (const edge of edges) {
    edge.classList.toggle("near", edge.dataset.from === box || edge.dataset.to === box);
  }
  const shown = shownRows().length;
  byId("shown").textContent = `${shown} of ${rows.length}`;
  byId("nothing").hidden = shown > 0;
}

// Presses one control of a set, or releases it if it was pressed.
function choose(controls, chosen) {
  for (const control of controls) {
    control.setAttribute("aria-pressed", control === chosen && !isPressed(control));
  }
  filter();
}

function expand() {
  const button = byId("expand");
  const open = button.textContent === "Expand all";
  for (const element of open ? shownRows() : all("details[open]")) {
    element.open = open;
  }
  button.textContent = open ? "Collapse all" : "Expand all";
}

if (rows.length > 0) {
  search.addEventListener("input", filter);
  for (const tag of tags) {
    tag.addEventListener("click", () => choose(tags, tag));
  }
  for (const box of boxes) {
    box.addEventListener("click", () => choose(boxes, box));
    box.addEventListener("keydown", (event) => {
      if (event.key === "Enter" || event.key === " ") {
        event.preventDefault();
        choose(boxes, box);
      }
    });
  }
  byId("expand").addEventListener("click", expand);
  byId("reset").addEventListener("click", () => {
    search.value = "";
    choose([...tags, ...boxes], null);
  });
  document.addEventListener("keydown", (event) => {
    if (event.key === "/" && event.target !== search) {
      event.preventDefault();
      search.focus();
    }
  });
  byId("tools").hidden = false;
  filter();
}
