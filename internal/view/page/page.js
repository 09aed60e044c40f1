"use strict";

/**
 * @param {ParentNode} parent
 * @param {string} selector
 * @returns {HTMLElement[]}
 */
function all(parent, selector) {
  return Array.from(parent.querySelectorAll(selector));
}

/**
 * Returns the elements of the current step and of this screen's layout.
 * @param {ParentNode} parent
 * @param {string} selector
 * @returns {HTMLElement[]}
 */
function shown(parent, selector) {
  return all(parent, selector).filter((element) => element.getClientRects().length > 0);
}

/**
 * @param {HTMLElement} cell
 * @returns {string}
 */
function textOf(cell) {
  return (cell.querySelector("summary") ?? cell).textContent;
}

/**
 * Returns a row's name, and a phrase for each of its known cells.
 * @param {HTMLElement} row
 * @returns {string[]}
 */
function describe(row) {
  const titles = all(row.closest("table"), "th").map(textOf);
  const lines = all(row, "td").map((cell, i) => (i === 0 ? textOf(cell) : `${titles[i]}: ${textOf(cell)}`));
  return lines.filter((line) => !/: -?$/.test(line));
}

/**
 * Shows some phrases in a band across the plot, along the edge that is farther from their points.
 * @param {HTMLElement} tip
 * @param {string[]} phrases
 * @param {HTMLElement[]} spots
 */
function showTip(tip, phrases, spots) {
  tip.replaceChildren(...[...phrases, ...(spots.length > 0 ? [] : ["It has no point in the figure."])].map((phrase) =>
    Object.assign(document.createElement("span"), { textContent: phrase })));
  tip.hidden = false;
  const plot = shown(tip.parentElement, "svg")[0].getBoundingClientRect();
  const boxes = spots.map((spot) => spot.getBoundingClientRect());
  const roomAbove = Math.min(...boxes.map((box) => box.top - plot.top));
  const roomBelow = Math.min(...boxes.map((box) => plot.bottom - box.bottom));
  tip.style.width = `${plot.width}px`;
  const [figure, exhibit] = ["figure", ".exhibit"].map((part) => tip.closest(part).getBoundingClientRect());
  const fitsUnder = figure.left > exhibit.left && figure.bottom + tip.offsetHeight <= innerHeight; // beside the table, it hides no row
  const overPlot = roomAbove > roomBelow ? plot.top : plot.bottom - tip.offsetHeight;
  const top = fitsUnder ? figure.bottom : overPlot;
  tip.style.top = `${top - tip.parentElement.getBoundingClientRect().top}px`;
}

/**
 * Returns the point that the pointer means. Distances count in each marker's own radius, so the middle
 * of a large marker is its own even where a small one lies over it.
 * @param {HTMLElement[]} spots
 * @param {MouseEvent} pointer
 * @returns {HTMLElement | undefined}
 */
function spotAt(spots, pointer) {
  const slack = 6;
  let [nearest, least] = [undefined, Infinity];
  for (const spot of spots) {
    const box = spot.getBoundingClientRect();
    const radius = box.width / 2;
    const distance = Math.max(1, Math.hypot(box.left + radius - pointer.clientX, box.top + radius - pointer.clientY));
    if (distance <= radius + slack && distance / radius < least) [nearest, least] = [spot, distance / radius];
  }
  return nearest;
}

/**
 * Scrolls a table to a row, and leaves the page where it is.
 * @param {HTMLElement} row
 */
function reveal(row) {
  const frame = row.closest(".scroll");
  const top = row.offsetTop - row.closest("table").tHead.offsetHeight;
  if (top < frame.scrollTop || row.offsetTop + row.offsetHeight > frame.scrollTop + frame.clientHeight) frame.scrollTop = top;
}

/**
 * Lights a row and its points together, when either is pointed at or the row has the focus.
 * @param {HTMLElement} exhibit
 */
function linkPoints(exhibit) {
  const [tip] = all(exhibit, ".tip");
  /** @type {Map<HTMLElement, HTMLElement[]>} */
  const rowsOf = new Map();
  all(exhibit, ".points").forEach((table, step) => {
    const rows = all(table, "tbody tr");
    for (const spot of all(all(exhibit, ".plot")[step], ".spot")) {
      rowsOf.set(spot, spot.dataset.rows.trim().split(" ").map((index) => rows[Number(index)]));
    }
  });
  /** @type {() => HTMLElement[]} */
  const spots = () => all(shown(exhibit, ".plot svg")[0], ".spot");

  /** @type {(points: HTMLElement[], rows: HTMLElement[]) => void} */
  const light = (points, rows) => {
    all(exhibit, ".lit").forEach((element) => element.classList.remove("lit"));
    [...points, ...rows].forEach((element) => element.classList.add("lit"));
    tip.hidden = true;
    if (rows.length === 0) return;
    const others = rows.slice(1, 4).map((row) => textOf(row.cells[0]));
    if (rows.length > 4) others.push("…");
    showTip(tip, [...describe(rows[0]), ...(others.length > 0 ? [`Also here: ${others.join(", ")}`] : [])], points);
  };
  /** @type {(element: Element | null) => void} */
  const lightRowOf = (element) => {
    const row = exhibit.contains(element) ? element.closest(".points tbody tr") : null;
    light(row ? spots().filter((spot) => rowsOf.get(spot).includes(row)) : [], row ? [row] : []);
  };
  /** @type {(event: MouseEvent) => void} */
  const follow = (event) => {
    const spot = event.target.closest(".plot") ? spotAt(spots(), event) : undefined;
    if (!spot) return lightRowOf(event.target.closest("tbody") ? event.target : document.activeElement);
    light([spot], rowsOf.get(spot));
    reveal(rowsOf.get(spot)[0]);
    if (event.type === "click") rowsOf.get(spot)[0].focus();
  };

  exhibit.addEventListener("mousemove", follow);
  exhibit.addEventListener("click", follow);
  exhibit.addEventListener("mouseleave", () => lightRowOf(document.activeElement));
  window.addEventListener("resize", () => lightRowOf(document.activeElement));
  exhibit.addEventListener("input", () => lightRowOf(null)); // or the tip would keep the numbers of the slider's last step
  exhibit.addEventListener("focusin", (event) => lightRowOf(event.target));
  exhibit.addEventListener("focusout", () => lightRowOf(null));
}

/**
 * Makes a table one stop for Tab. The arrow keys then go through its rows, and Enter opens what a row has shortened.
 * @param {HTMLElement} frame
 */
function connectKeys(frame) {
  all(frame, "tbody tr").forEach((row) => (row.tabIndex = -1));
  frame.addEventListener("keydown", (event) => {
    const rows = all(frame, "tbody tr");
    const at = rows.indexOf(event.target.closest("tr"));
    const next = { ArrowDown: rows[at + 1], ArrowUp: rows[at - 1], Home: rows[0], End: rows.at(-1), Escape: frame }[event.key];
    if (next) {
      next.focus();
      event.preventDefault();
    } else if (event.key === "Enter" && event.target === rows[at]) {
      all(rows[at], "details").forEach((name) => name.toggleAttribute("open"));
    }
  });
}

/**
 * Shows the parts of the slider's step, and hides those of the others.
 * @param {HTMLInputElement} slider
 */
function showStep(slider) {
  const before = slider.getBoundingClientRect().top;
  all(document, "[data-step]").forEach((part) => part.toggleAttribute("hidden", part.dataset.step !== slider.value));
  all(document, "[data-current]").forEach((row) => row.classList.toggle("current", row.dataset.current === slider.value));
  all(document, ".current").forEach(reveal);
  slider.setAttribute("aria-valuetext", all(document, ".step b")[slider.valueAsNumber].textContent);
  window.scrollBy(0, slider.getBoundingClientRect().top - before); // a longer verdict must not move it from under a finger
}

/**
 * Sorts by a column, with unknown numbers last, and returns to the first row.
 * @param {HTMLTableCellElement} heading
 * @param {boolean} descending
 */
function sortBy(heading, descending) {
  const table = heading.closest("table");
  all(table, "th").forEach((other) => other.removeAttribute("aria-sort"));
  heading.setAttribute("aria-sort", descending ? "descending" : "ascending");

  const words = new Intl.Collator("en", { numeric: true });
  const cells = Array.from(table.tBodies[0].rows, (row) => row.cells[heading.cellIndex]);
  cells.sort((a, b) => {
    const unknownLast = Number(a.dataset.rank === "0") - Number(b.dataset.rank === "0");
    const order = a.dataset.rank ? Number(a.dataset.rank) - Number(b.dataset.rank) : words.compare(a.textContent, b.textContent);
    return unknownLast || (descending ? -order : order);
  });
  table.tBodies[0].append(...cells.map((cell) => cell.parentElement));
  table.parentElement.scrollTop = 0;
}

/**
 * Sorts numbers from the largest and words from the first, then the other way round. The main table keeps its order at every step.
 * @param {HTMLTableCellElement} heading
 */
function sortOnClick(heading) {
  const before = heading.getAttribute("aria-sort");
  const descending = before === null ? heading.classList.contains("number") : before === "ascending";
  const twins = heading.closest(".points[data-step]") ? all(document, ".points[data-step] th") : [heading];
  twins.filter((twin) => twin.textContent === heading.textContent).forEach((twin) => sortBy(twin, descending));
}

all(document, ".exhibit").forEach(linkPoints);
all(document, ".scroll").forEach(connectKeys);
for (const button of all(document, "th button")) {
  button.addEventListener("click", () => sortOnClick(button.closest("th")));
}
for (const slider of all(document, ".slider input")) {
  slider.addEventListener("input", () => showStep(slider));
  showStep(slider);
}
