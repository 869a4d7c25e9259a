// Small aids to reading a page: ages, Copy buttons, and tables that are wider than the screen.

export function showAges() {
  // Not the server's job, or an unchanged page could never answer 304.
  const units = { day: 86400, hour: 3600, minute: 60, second: 1 };
  for (const time of document.querySelectorAll("time.ago")) {
    const seconds = Math.max((Date.now() - Date.parse(time.dateTime)) / 1000, 1);
    const [unit, length] = Object.entries(units).find(([, length]) => length <= seconds);
    time.textContent = new Intl.RelativeTimeFormat("en").format(-Math.floor(seconds / length), unit);
  }
}

function labelCells(table) {
  // On a phone a row is stacked, far from its headings.
  const headings = [...table.querySelectorAll("thead th")].map((heading) => heading.textContent);
  for (const cell of table.querySelectorAll("tbody td")) cell.dataset.label = headings[cell.cellIndex] ?? "";
}

function pointToHiddenColumns(box) {
  const hint = Object.assign(document.createElement("button"), { type: "button", className: "link beyond" });
  const isChart = Boolean(box.querySelector("#chart"));
  const update = () => {
    const edge = box.getBoundingClientRect().right;
    const hidden = [...box.querySelectorAll("thead th")].filter((heading) => heading.getBoundingClientRect().right > edge + 8);
    const scrolls = getComputedStyle(box).overflowX !== "visible" && box.scrollWidth - box.clientWidth > 8;
    const isAtEnd = box.scrollLeft + box.clientWidth >= box.scrollWidth - 8;
    hint.hidden = !scrolls;
    if (isAtEnd) hint.textContent = "← Back to the start";
    else if (isChart) hint.textContent = "More to the right →";
    else hint.textContent = `${hidden.length} more column${hidden.length > 1 ? "s" : ""} →`;
    hint.onclick = () => box.scrollTo({ left: isAtEnd ? 0 : box.scrollLeft + 0.7 * box.clientWidth, behavior: "smooth" });
  };
  box.before(hint);
  update();
  box.addEventListener("scroll", update, { passive: true });
  new ResizeObserver(update).observe(box);
}

async function copyCommand(button) {
  const command = button.parentElement.querySelector(".command");
  button.dataset.label ??= button.textContent; // a second click must not keep "Copied" as the label
  const label = button.dataset.label;
  try {
    await navigator.clipboard.writeText(command.textContent);
    button.textContent = "Copied";
  } catch {
    // A page served over plain HTTP has no navigator.clipboard.
    command.closest("details")?.setAttribute("open", "");
    getSelection().selectAllChildren(command);
    button.textContent = document.execCommand("copy") ? "Copied" : "Press Ctrl+C";
  }
  setTimeout(() => (button.textContent = label), 2000);
}

export function enhance(root) {
  showAges();
  root.querySelectorAll("table.list").forEach(labelCells);
  root.querySelectorAll(".wide, .scrolls").forEach(pointToHiddenColumns);
}

document.addEventListener("click", ({ target }) => {
  if (target.matches("button.copy")) copyCommand(target);
});
