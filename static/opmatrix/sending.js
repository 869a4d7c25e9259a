// Sends a form with files without leaving the page, since a page that is loaded anew has an empty file field.
import { enhance } from "./reading.js";

let latest; // the request whose answer is still wanted
let importing; // the values of an import that is on its way

function show(...nodes) {
  const outcome = document.getElementById("outcome");
  outcome.replaceChildren(...nodes);
  enhance(outcome);
}

function problem(...parts) {
  const paragraph = Object.assign(document.createElement("p"), { className: "errorlist" });
  paragraph.append(...parts);
  return paragraph;
}

// The old answer stays on show, since its names and messages help with filling in the form.
function markOutOfDate() {
  const outcome = document.getElementById("outcome");
  if (!outcome.children.length || document.getElementById("out-of-date")) return;
  const notice = problem("You have changed the form since. This answer is for its earlier values.");
  outcome.prepend(Object.assign(notice, { id: "out-of-date" }));
}

async function pageOf(response) {
  return new DOMParser().parseFromString(await response.text(), "text/html");
}

async function post(form, body, signal) {
  const response = await fetch(location.href, { method: "POST", body, signal });
  if (response.status !== 403) return response;
  // A login since the page was loaded has changed the CSRF token.
  const token = (await pageOf(await fetch(location.href, { signal }))).querySelector(`#${form.getAttribute("id")} [name=csrfmiddlewaretoken]`);
  if (!token) return response;
  form.elements.csrfmiddlewaretoken.value = token.value;
  body.set(token.name, token.value);
  return fetch(location.href, { method: "POST", body, signal });
}

async function outcomeOf(response) {
  if (response.redirected) {
    const login = Object.assign(document.createElement("a"), { href: response.url, target: "_blank", textContent: "Log in in a new tab" });
    return [problem("Your login has expired, so nothing was done. ", login, ", and then try it again here.")];
  }
  // Its own page advises a reload, which would empty the file field.
  if (response.status === 503) return [problem("The server is not available just now. Try it again in a moment.")];
  const page = await pageOf(response);
  const outcome = page.getElementById("outcome");
  if (outcome) return [...outcome.childNodes];
  const reason = page.querySelector("#content p")?.firstChild?.textContent ?? "";
  return [problem(`The server answered with the status ${response.status}. ${reason}`)];
}

function setImporting(form, body) {
  importing = body;
  form.elements.file.disabled = Boolean(body);
}

export function sendInPlace(form) {
  // The outcome on show, and any that is on its way, belong to the files that were chosen before.
  form.elements.file.addEventListener("change", () => {
    latest?.abort();
    show();
  });
  // The server imports the same values once. Choosing an earlier file again is a new request, and no repeat.
  let changes = 0;
  form.addEventListener("change", () => (changes += 1));
  let isEditedSinceSending = false;
  form.addEventListener("input", () => {
    isEditedSinceSending = true;
    markOutOfDate();
  });
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    // An import cannot be called back, so only its repeat, which gets the same answer, may take its place.
    if (importing && event.submitter?.name !== "store") return;
    const body = importing ?? new FormData(form, event.submitter);
    if (!importing) {
      body.set("changes", changes);
      isEditedSinceSending = false;
    }
    latest?.abort();
    latest = new AbortController();
    const { signal } = latest;
    setImporting(form, body.has("store") ? body : undefined);
    show(importing ? "Importing…" : "Reading…");
    let outcome;
    try {
      outcome = await outcomeOf(await post(form, body, signal));
    } catch {
      const advice = importing ? "Press Import again: the same form is imported only once." : "Try it again.";
      outcome = [problem(`The server did not answer. ${advice}`)];
    }
    if (signal.aborted) return;
    show(...outcome);
    if (isEditedSinceSending) markOutOfDate();
    setImporting(form, undefined);
  });
}

export function checkModelsAsTheyCome(form) {
  const field = form.elements.file;
  field.addEventListener("change", () => {
    if (field.files[0]?.size > form.dataset.most) show(problem(form.dataset.tooLarge));
    else if (field.files.length) form.requestSubmit();
  });
  addEventListener("dragover", (event) => event.preventDefault());
  addEventListener("drop", (event) => {
    event.preventDefault();
    if (!event.dataTransfer.files.length) return; // a link or some text
    field.files = event.dataTransfer.files;
    field.dispatchEvent(new Event("change"));
  });
}
