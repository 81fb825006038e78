// Each speed against the size of its problem.

const MOST_SUSPECT_LINES = 3;

function sweepChart({ key, metrics, headline }) {
  const xs = metrics.map((metric) => Number(metric.param(key)));
  const suspects = new Map();
  for (const metric of [headline, ...metrics]) {
    for (const { name, index, severity } of metric.suspects) {
      if (suspects.size < MOST_SUSPECT_LINES && !suspects.has(name))
        suspects.set(name, { place: metric.places[index], severity });
    }
  }
  const lines = [...suspects].map(([name, { place, severity }], pen) => ({
    name: `${SIGNS[severity]} ${name}`,
    pen,
    ys: metrics.map((metric) => metric.values[metric.places.indexOf(place)]),
  }));
  const edges = metrics.map((metric) => quantiles(metric.values, [0.05, 0.95]));
  const medians = metrics.map((metric) => metric.median);
  const isLog = headline.better === "lower" && Math.max(...medians) > 20 * Math.min(...medians);
  const isAlone = headline.cells.count === 1;
  return lineChart({
    xs,
    x: {
      label: key,
      isLog: true,
      ticks: xs,
      format: key.endsWith("bytes") ? formatBytes : formatTick,
    },
    y: { label: headline.unit, isLog, include: [0] },
    band: !isAlone && {
      name: "5% to 95%",
      low: edges.map(([low]) => low),
      high: edges.map(([, high]) => high),
    },
    lines: [
      { name: isAlone ? headline.nameOf(headline.firstPlace) : "median", pen: "main", ys: medians },
      ...lines,
    ],
  });
}

function drawSweeps({ fleet }) {
  if (fleet.sweeps.length === 0) return null;
  return gallery(
    highestFirst(fleet.sweeps, (sweep) => gravity(sweep.headline.severity)).map((sweep) => ({
      title: sweep.headline.title,
      caption: sweep.headline.caption(sweep.key),
      draw: () => sweepChart(sweep),
    })),
  );
}
