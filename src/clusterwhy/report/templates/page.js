"use strict";
const FIRST_COLUMNS = 15; // About a screen of the heat map.
const PAIR_LINES = 8;
const LEAST_GAP = 0.1; // Between two effects: that of the palest shade.
const EFFECT = 3; // Its place among a cell's measures.

const one = (selector, within = document) => within.querySelector(selector);
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const measures = (cell) => cell.dataset.all.split("|");
const effect = (cell) => Number(measures(cell)[EFFECT]) || 0;

function add(parent, name, properties = {}) {
  return parent.appendChild(Object.assign(document.createElement(name), properties));
}

// Lets a long name such as NumStorePurchases or year_of_birth break at its joints, and not within a word.
function breakAtJoints(part) {
  const walker = document.createTreeWalker(part, NodeFilter.SHOW_TEXT);
  const texts = [];
  while (walker.nextNode()) texts.push(walker.currentNode);
  for (const text of texts.filter((node) => /\w{16}/.test(node.data) && !node.parentElement.closest("pre, select, svg"))) {
    const pieces = text.data.split(/(?<=[a-z])(?=[A-Z][a-z])|(?<=[A-Za-z]_)(?=[A-Za-z])/);
    text.replaceWith(...pieces.flatMap((piece) => [document.createElement("wbr"), piece]).slice(1));
  }
}

function workSlider(slider) {
  const spoken = JSON.parse(slider.dataset.spoken);
  function follow() {
    const top = slider.getBoundingClientRect().top;
    for (const part of all("[data-size]")) part.hidden = part.dataset.size !== slider.value;
    all("#curve circle").forEach((dot, at) => dot.classList.toggle("on", at === slider.valueAsNumber));
    slider.setAttribute("aria-valuetext", spoken[slider.valueAsNumber]);
    scrollBy(0, slider.getBoundingClientRect().top - top); // The verdict above may have changed its height.
  }
  slider.addEventListener("input", follow);
  one("#recommended").addEventListener("click", () => {
    slider.value = slider.defaultValue;
    follow();
  });
}

function drawSpread(row) {
  const bins = JSON.parse(row.dataset.bins);
  const headings = one("#heat").rows[0].cells;
  for (const cell of all("td:empty", row)) {
    const shares = JSON.parse(cell.dataset.shares);
    const words = shares.map((share, at) => `${bins[at]}: ${share === null ? "too few rows" : `${Math.round(100 * share)}%`}`);
    const chart = add(cell, "div", { role: "img", ariaLabel: words.join(", "), style: headings[cell.cellIndex].style.cssText });
    shares.forEach((share, at) => add(chart, "span", { title: words[at], style: `height:${(100 * share) / cell.dataset.tallest}%` }));
  }
}

function workHeatMap(table) {
  const columns = [...table.tBodies];
  let showsAll = false;

  function filter() {
    const wanted = one("#find").value.trim().toLowerCase();
    const has = (text = "") => text.toLowerCase().includes(wanted);
    let shown = 0;
    for (const column of table.tBodies) {
      for (const row of column.rows) row.classList.toggle("found", wanted !== "" && has(row.dataset.level));
      const isMatch = has(column.dataset.name) || one(".found", column) !== null;
      column.hidden = !isMatch || (!wanted && !showsAll && shown >= FIRST_COLUMNS);
      if (!column.hidden) shown += 1;
    }
    one("#count").textContent = shown < columns.length ? `${shown} of ${columns.length} columns are shown.` : "";
    one("#all").hidden = wanted !== "" || shown === columns.length;
  }

  function sortBy(heading) {
    const at = heading.cellIndex;
    const strength = (column) => Math.max(...all("tr[data-level]", column).map((row) => Math.abs(effect(row.cells[at]))));
    const strengths = new Map(columns.map((column) => [column, at ? strength(column) : 0]));
    table.append(...[...columns].sort((a, b) => strengths.get(b) - strengths.get(a)));
    one("[aria-sort]", table).removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", "descending");
    filter();
  }

  table.addEventListener("click", ({ target }) => {
    const button = target.closest("button");
    if (!button) return;
    if (button.closest("thead")) return sortBy(button.parentElement);
    const column = button.closest("tbody");
    button.setAttribute("aria-expanded", column.classList.toggle("open"));
    all(".spread", column).forEach(drawSpread);
  });
  one("#measure").addEventListener("change", ({ target }) => {
    for (const cell of all("[data-all]", table)) cell.textContent = measures(cell)[target.selectedIndex];
    one("#shown-measure").textContent = target.value;
  });
  one("#find").addEventListener("input", filter);
  one("#all").addEventListener("click", () => {
    showsAll = true;
    const next = one("tbody[hidden] button", table);
    filter();
    next?.focus();
  });
  filter();
}

function workPair(table) {
  const choices = all("#pick select");
  function compare() {
    const places = choices.map((choice) => choice.selectedIndex + 1);
    const gap = (row) => effect(row.cells[places[0]]) - effect(row.cells[places[1]]);
    const isKnown = (row) => places.every((at) => !Number.isNaN(Number(measures(row.cells[at])[EFFECT])));
    const isClear = (row) => Math.abs(gap(row)) >= LEAST_GAP && places.some((at) => !row.cells[at].matches(".s0"));
    const widestFirst = (rows) => rows.sort((a, b) => Math.abs(gap(b)) - Math.abs(gap(a)));
    const widest = all("#heat tbody").flatMap((column) => widestFirst(all("tr[data-level]", column).filter(isKnown)).slice(0, 1));
    choices.forEach((choice, side) => { table.rows[0].cells[side + 1].textContent = choice.value; });
    const body = table.tBodies[0];
    body.replaceChildren();
    for (const row of widestFirst(widest).filter(isClear).slice(0, PAIR_LINES)) {
      const line = add(body, "tr");
      add(line, "td", { textContent: [row.parentElement.dataset.name, row.dataset.level].filter(Boolean).join(": ") });
      for (const at of places) add(line, "td", { className: `n ${row.cells[at].className}`, textContent: measures(row.cells[at])[0] });
    }
    if (!body.rows.length) add(add(body, "tr"), "td", { colSpan: 3, textContent: "No clear difference can be shown. Choose another cluster." });
    breakAtJoints(table);
  }
  for (const choice of choices) choice.addEventListener("change", compare);
  compare();
}

function chooseDatabase(name) {
  for (const choice of all(".database")) {
    if ([...choice.options].some((option) => option.value === name)) choice.value = name;
    all("pre", choice.closest(".sql")).forEach((statement, at) => { statement.hidden = at !== choice.selectedIndex; });
  }
}

function copy(button) {
  // The clipboard API is closed to a page in a notebook's frame, but copying a selection is not.
  getSelection().selectAllChildren(one("pre:not([hidden])", button.closest(".sql")));
  button.textContent = document.execCommand("copy") ? "Copied" : "Press Ctrl+C";
  setTimeout(() => { button.textContent = "Copy"; }, 2000);
}

function goTo(link, event) {
  event.preventDefault(); // In a notebook's frame, a link would lead to the notebook's own address.
  const section = one(link.hash);
  one(".fold", section)?.setAttribute("open", "");
  section.tabIndex = -1;
  section.focus({ preventScroll: true });
  section.scrollIntoView();
}

all("main").forEach(breakAtJoints);
all("#size").forEach(workSlider);
all("#heat").forEach(workHeatMap);
all("#pair").forEach(workPair);
for (const choice of all(".database")) choice.addEventListener("change", () => chooseDatabase(choice.value));
for (const button of all(".copy")) button.addEventListener("click", () => copy(button));
for (const link of all("nav a")) link.addEventListener("click", (event) => goTo(link, event));
addEventListener("beforeprint", () => all(".fold").forEach((fold) => { fold.open = true; }));
