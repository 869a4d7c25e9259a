// Keeps a page current as jobs run, and says so when it cannot.
import { refreshContent } from "./navigation.js";
import { showAges } from "./reading.js";

const BUSY_MS = 700;
const IDLE_MS = 5000;
const PATIENCE_MS = 15_000; // a server that hangs is as good as gone

let heardAt = new Date();

class LoginExpired extends Error {}

const content = () => document.getElementById("content");

function showProgress(job) {
  for (const label of document.querySelectorAll(`[data-job="${job.id}"]`)) {
    label.querySelector("span").textContent = job.text;
    Object.assign(label.querySelector("progress") ?? {}, { max: job.total || 1, value: job.done });
  }
}

function dropOutOfDateMarks() {
  document.querySelectorAll("#out-of-date, .last-known").forEach((mark) => mark.remove());
}

function markOutOfDate(error) {
  for (const state of document.querySelectorAll("[data-current]:not(:has(.last-known))")) {
    state.append(Object.assign(document.createElement("span"), { className: "last-known", textContent: " (last known)" }));
  }
  const since = `This page shows how things stood on ${heardAt.toISOString().slice(0, 19).replace("T", " at ")} UTC.`;
  const text =
    error instanceof LoginExpired
      ? `Your login has expired. ${since} Reload it to log in.`
      : `The server is not answering. ${since} It will catch up when the server is back.`;
  const banner = document.getElementById("out-of-date");
  if (banner?.textContent === text) return; // or a screen reader would repeat it
  banner?.remove();
  document.body.append(Object.assign(document.createElement("p"), { id: "out-of-date", role: "alert", textContent: text }));
}

async function catchUp() {
  // Returns whether any job is queued or running.
  const asked = content();
  const response = await fetch(asked.dataset.pulse, { signal: AbortSignal.timeout(PATIENCE_MS) });
  if (response.redirected) throw new LoginExpired();
  if (!response.ok) throw new Error(response.statusText);
  const pulse = await response.json();
  // Content that came meanwhile, or comes next, is newer than this answer.
  if (asked.isConnected && pulse.stamp === asked.dataset.stamp) {
    pulse.jobs.forEach(showProgress);
    const forecast = document.getElementById("forecast");
    if (forecast) forecast.textContent = pulse.forecast;
    if (pulse.log) document.getElementById("log").textContent = pulse.log;
  } else if (asked.isConnected) {
    await refreshContent();
  }
  heardAt = new Date();
  dropOutOfDateMarks();
  return pulse.jobs.length > 0;
}

export async function followJobs() {
  while (content().dataset.pulse) {
    showAges();
    const isBusy = !document.hidden && (await catchUp().catch(markOutOfDate));
    await new Promise((wake) => setTimeout(wake, isBusy ? BUSY_MS : IDLE_MS));
  }
}
