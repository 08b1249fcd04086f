// Draws the page's charts at the width that each has, and lets the reader find a station on the maps.
(() => {
  const { config, stations, charts } = JSON.parse(document.getElementById("drawings").textContent);
  const boxes = [...document.querySelectorAll(".chart")];
  const views = new Map();
  const darkness = matchMedia("(prefers-color-scheme: dark)");
  const STATIONS_IN_VIEW = 60;

  async function draw(box, chart) {
    const width = box.clientWidth;
    const spec = { ...chart, config, width };
    if (chart.usermeta?.is_map) spec.height = (chart.height * width) / chart.width;
    if (chart.usermeta?.draws_stations) spec.datasets = { stations: [{ ...stations }] };
    views.get(box)?.view.finalize();
    // `ast` has expressions interpreted, so that the page needs no right to run text as code.
    const options = { actions: false, renderer: "svg", ast: true, tooltip: { theme: darkness.matches ? "dark" : "light" } };
    const { view } = await vegaEmbed(box, spec, options);
    views.set(box, { view, chart, width, whole: chart.usermeta?.is_map && extentOf(view) });
  }

  async function drawAll() {
    for (const [place, box] of boxes.entries()) {
      if (!(Math.abs(views.get(box)?.width - box.clientWidth) < 20)) await draw(box, charts[place]);
    }
    document.body.dataset.drawn = "true";
  }

  function extentOf(view) {
    return ["x", "y"].map((axis) => view.scale(axis).domain());
  }

  function show(view, extent) {
    view.signal("zoom_x", extent[0]).signal("zoom_y", extent[1]).runAsync();
  }

  function scaled(extent, factor, centre = extent.map(([low, high]) => (low + high) / 2)) {
    return extent.map(([low, high], axis) => [-1, 1].map((side) => centre[axis] + (side * factor * (high - low)) / 2));
  }

  function find(text) {
    const exact = stations.id.indexOf(text);
    if (exact >= 0) return [exact];
    const ids = stations.id.map((id) => id.toLowerCase());
    const matching = (test) => [...ids.keys()].filter((station) => test(ids[station]));
    const same = matching((id) => id === text.toLowerCase());
    return same.length ? same : matching((id) => id.includes(text.toLowerCase()));
  }

  for (const form of document.querySelectorAll(".find")) {
    const output = form.querySelector("output");
    const maps = () => [...form.parentElement.querySelectorAll(".chart")].map((box) => views.get(box)).filter((each) => each?.whole);

    form.addEventListener("submit", (event) => {
      event.preventDefault();
      const text = form.elements.station.value.trim();
      const found = text ? find(text) : [];
      if (!found.length) {
        output.value = `No station has the ID “${text}”.`;
        return;
      }
      const station = found[0];
      const place = { x: stations.x[station], y: stations.y[station] };
      const lines = [`Station ${stations.id[station]}` + (found.length > 1 ? `, the first of ${found.length} that match` : "")];
      for (const { view, chart, whole } of maps()) {
        view.signal("sought", place);
        show(view, scaled(whole, Math.min(Math.sqrt(STATIONS_IN_VIEW / stations.id.length), 1), [place.x, place.y]));
        if (chart.usermeta.label) {
          lines.push(`${chart.title.join(" ")}, ${chart.usermeta.label}: ${view.signal("values")[station] ?? "no value"}`);
        }
      }
      output.value = lines.join("\n");
    });
    form.addEventListener("reset", () => {
      output.value = "";
      for (const { view, whole } of maps()) show(view.signal("sought", null), whole);
    });
    for (const button of form.elements.zoom) {
      button.addEventListener("click", () => {
        for (const { view } of maps()) show(view, scaled(extentOf(view), Number(button.value)));
      });
    }
  }

  let drawing = drawAll();
  addEventListener("resize", () => (drawing = drawing.then(drawAll)));
})();
