// Draws the server's Plotly figure in the stylesheet's colours. A click opens the cell.
let bundle;

function loadPlotly(src) {
  // On demand, so that 4 MB of script never holds up the table.
  bundle ??= new Promise((onload, onerror) => {
    document.head.append(Object.assign(document.createElement("script"), { src, onload, onerror }));
  });
  return bundle;
}

export async function drawChart() {
  const chart = document.getElementById("chart");
  if (!chart) return;
  const { data, layout } = JSON.parse(document.getElementById("chart-figure").textContent);
  chart.style.height = `${layout.height}px`;
  if (layout.meta?.widths) {
    const [narrowest, widest] = layout.meta.widths;
    chart.style.minWidth = `${narrowest}px`;
    chart.style.maxWidth = `${widest}px`;
  }
  await loadPlotly(chart.dataset.bundle);
  if (!chart.isConnected) return;

  const style = getComputedStyle(chart);
  const colour = (name) => style.getPropertyValue(`--${name}`).trim();
  const states = layout.meta?.states;
  if (states) {
    data[0].colorscale = states.flatMap((state, index) => [
      [index / states.length, colour(state)],
      [(index + 1) / states.length, colour(state)],
    ]);
  }
  const ramp = layout.meta?.ramp;
  if (ramp) {
    data[0].colorscale = ramp.map((name, index) => [index, colour(name)]);
    data[0].textfont.color = colour("text");
  }
  layout.font = { family: style.fontFamily, size: 12, color: colour("text") };
  layout.hoverlabel = { bgcolor: colour("panel"), bordercolor: colour("quiet"), font: layout.font, align: "left" };
  await Plotly.newPlot(chart, data, layout, { displayModeBar: false, showSendToCloud: false, responsive: true });
  if (!chart.isConnected) return; // newer content has taken its place
  chart.on("plotly_click", (event) => {
    const address = event.points[0].customdata;
    if (address) location.assign(address);
  });
}

export function dropChart() {
  const chart = document.getElementById("chart");
  if (chart) window.Plotly?.purge(chart);
}

matchMedia("(prefers-color-scheme: dark)").addEventListener("change", drawChart);
