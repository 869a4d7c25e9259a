// Puts fresh content in place without loading the page anew, so that the reader keeps their place.
import { drawChart, dropChart } from "./chart.js";
import { enhance } from "./reading.js";

const REFRESH_MS = 60_000; // the longest wait for a page that nobody asked for

let latest; // the request whose answer is still wanted
let shown = location.search;

function describe(element) {
  // Returns a selector that finds the same control in fresh content.
  const attributes = ["id", "name", "href", "aria-label"];
  if (element.type === "checkbox") attributes.push("value");
  const tests = attributes.filter((name) => element.hasAttribute(name));
  return element.localName + tests.map((name) => `[${name}="${CSS.escape(element.getAttribute(name))}"]`).join("");
}

function locate(element, root) {
  // Returns a function that finds the element's counterpart in fresh content.
  const selector = describe(element);
  const index = [...root.querySelectorAll(selector)].indexOf(element);
  return (fresh) => fresh.querySelectorAll(selector)[index];
}

function replaceKeepingPlace(old, fresh) {
  const active = document.activeElement;
  const findFocus = old.contains(active) ? locate(active, old) : undefined;
  const opened = [...old.querySelectorAll("details[open]")].map((details) => locate(details, old));
  const scrolled = [...old.querySelectorAll(".wide, .scrolls, .scores")].map((box) => [locate(box, old), box.scrollLeft, box.scrollTop]);
  dropChart();
  old.replaceWith(fresh);
  for (const find of opened) find(fresh)?.setAttribute("open", "");
  enhance(fresh);
  for (const [find, left, top] of scrolled) find(fresh)?.scrollTo(left, top);
  const focus = findFocus?.(fresh);
  focus?.focus({ preventScroll: true });
  drawChart();
  return focus;
}

async function fetchPage(address, ...deadlines) {
  latest?.abort();
  const request = new AbortController();
  latest = request;
  try {
    const response = await fetch(address, { signal: AbortSignal.any([request.signal, ...deadlines]) });
    return new DOMParser().parseFromString(await response.text(), "text/html");
  } finally {
    if (latest === request) latest = undefined;
  }
}

export async function refreshContent() {
  // Throws if the server does not send the page, since the one on show is then out of date.
  if (latest) return; // a newer page is on its way
  try {
    const fresh = (await fetchPage(location.href, AbortSignal.timeout(REFRESH_MS))).querySelector("#content[data-stamp]");
    if (!fresh) throw new Error("another kind of page");
    replaceKeepingPlace(document.getElementById("content"), fresh);
  } catch (error) {
    if (error.name !== "AbortError") throw error;
  }
}

async function show(address, { isNew }) {
  const textAtStart = document.activeElement.value;
  try {
    const page = await fetchPage(address);
    const fresh = page.querySelector("main");
    if (!fresh?.querySelector("form.filters")) throw new Error("another kind of page");
    if (isNew) history.pushState(null, "", address);
    shown = location.search;
    document.title = page.title;
    const { type, value, selectionStart, selectionEnd } = document.activeElement;
    const focus = replaceKeepingPlace(document.querySelector("main"), fresh);
    if (focus && type === "search" && isNew) {
      if (value !== textAtStart) focus.value = value; // typed while the page was on its way
      focus.setSelectionRange(selectionStart, selectionEnd);
    }
  } catch (error) {
    if (error.name !== "AbortError") location.assign(address);
  }
}

export function applyFiltersAsTheyChange() {
  document.addEventListener("change", ({ target }) => {
    const form = target.closest("form.filters");
    if (!form || target.type === "search") return;
    if (target.name === "domain") {
      // These belong to the domain that is being left.
      for (const select of form.querySelectorAll("[name=category], [name=dtype], [name=opset], [name=suite]")) select.value = "";
    }
    const prefix = { dtype: "type", opset: "opset" }[target.name];
    const box = form.elements.query;
    // A query has one type and one opset, and the newer choice wins.
    if (prefix && box) box.value = box.value.replace(new RegExp(`(^|\\s)${prefix}:\\s*("[^"]*"|[^\\s()]+)`, "gi"), "").trim();
    form.requestSubmit();
  });
  document.addEventListener("submit", (event) => {
    if (!event.target.matches("form.filters")) return;
    event.preventDefault();
    const chosen = [...new FormData(event.target)].filter(([, value]) => value !== "");
    show(`${location.pathname}?${new URLSearchParams(chosen)}`, { isNew: true });
  });
  // A link that is clicked later outranks a filter whose page is still on its way.
  document.addEventListener("click", (event) => {
    const link = event.target.closest("a[href]:not([href^='#'], [download], [target])");
    if (link && !(event.ctrlKey || event.metaKey || event.shiftKey)) latest?.abort();
  });
  addEventListener("popstate", () => {
    if (latest || location.search !== shown) show(location.href, { isNew: false });
  });
  // After Back, a browser restores the controls as they were left, over the numbers of their first values.
  addEventListener("pageshow", ({ persisted }) => {
    const cameBack = persisted || performance.getEntriesByType("navigation")[0]?.type === "back_forward";
    if (cameBack) document.querySelectorAll("form.filters").forEach((form) => form.reset());
  });
}

export function closeFiltersOnLeaving() {
  const opened = () => document.querySelector("details.more[open]");
  document.addEventListener("click", ({ target }) => {
    if (!target.closest("details.more")) opened()?.removeAttribute("open");
  });
  document.addEventListener("keydown", ({ key }) => {
    if (key !== "Escape" || !opened()) return;
    opened().querySelector("summary").focus();
    opened().removeAttribute("open");
  });
}
