"use strict";
// Sorts, filters and opens the rows of the table. Each pair is a tbody: its row, and its hidden evidence.
const table = document.getElementById("pairs");
const search = document.getElementById("search");
const hideMarked = document.getElementById("hide-marked");
const pairs = [...table.tBodies];
const collator = new Intl.Collator("en", { numeric: true });

// A pair stays if each word is in one of its two names.
function filter() {
  const words = search.value.toLowerCase().split(/\s+/);
  let shown = 0;
  for (const pair of pairs) {
    const names = [...pair.querySelectorAll("td.name")].map((cell) => cell.textContent.toLowerCase());
    const matches = words.every((word) => names.some((name) => name.includes(word)));
    pair.hidden = !matches || Boolean(hideMarked?.checked && pair.querySelector(".mark"));
    shown += !pair.hidden;
  }
  const all = `${pairs.length.toLocaleString("en")} pair${pairs.length === 1 ? "" : "s"}`;
  document.getElementById("count").textContent =
    shown === pairs.length ? all : `${shown.toLocaleString("en")} of ${all}`;
}

// Scores and counts start with the largest, and ranks and names with the first. Empty cells come last.
function sort(title) {
  const isNumber = title.classList.contains("number");
  const current = title.getAttribute("aria-sort");
  const descending = current ? current === "ascending" : isNumber && title.cellIndex > 0;
  const keyed = pairs.map((pair) => {
    const cell = pair.rows[0].cells[title.cellIndex];
    return { pair, key: isNumber ? Number(cell.dataset.value) : cell.textContent };
  });
  const compare = isNumber ? (a, b) => a - b : compareTexts;
  const sign = descending ? -1 : 1;
  keyed.sort((a, b) => (a.key === "") - (b.key === "") || sign * compare(a.key, b.key));
  for (const other of title.parentElement.cells) other.removeAttribute("aria-sort");
  title.setAttribute("aria-sort", descending ? "descending" : "ascending");
  table.append(...keyed.map(({ pair }) => pair));
}

// Texts such as "score=0.45" go by their numbers, which a collator would read as 0 and 45.
function compareTexts(a, b) {
  const [first, second] = [a, b].map((text) => parseFloat(text.split("=")[1]));
  return first - second || collator.compare(a, b);
}

function toggle(row) {
  const evidence = row.nextElementSibling;
  evidence.hidden = !evidence.hidden;
  // Only the columns in view are spanned, as a phone hides some.
  evidence.cells[0].colSpan = [...row.cells].filter((cell) => cell.offsetWidth).length;
  row.querySelector("button").setAttribute("aria-expanded", String(!evidence.hidden));
}

table.addEventListener("click", (event) => {
  const title = event.target.closest("th");
  const row = event.target.closest("tr.pair");
  if (title) sort(title);
  else if (row && (event.target.closest("button") || getSelection().isCollapsed)) toggle(row);
});
search.addEventListener("input", filter);
hideMarked?.addEventListener("change", filter);
filter(); // a browser may restore what was typed before a reload
