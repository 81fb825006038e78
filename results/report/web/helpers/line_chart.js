// Lines, points and a band. Each pen has a marker of its own, so that colour is never all.

const MARKERS = {
  main: "m-2.6 0a2.6 2.6 0 1 0 5.2 0a2.6 2.6 0 1 0 -5.2 0",
  guide: "",
  0: "m0 -4.2l4.2 4.2l-4.2 4.2l-4.2 -4.2z",
  1: "m-2.8 -2.8h5.6v5.6h-5.6z",
  2: "m0 -4l3.8 7h-7.6z",
  3: "m0 4l3.8 -7h-7.6z",
};
const MOST_MARKERS_ON_A_LINE = 24;

/** The stretches of consecutive points that have all their coordinates. */
function unbroken(points) {
  const stretches = [[]];
  for (const point of points) {
    if (point.every(Number.isFinite)) stretches.at(-1).push(point);
    else stretches.push([]);
  }
  return stretches.filter((stretch) => stretch.length > 0);
}

function pathThrough(points) {
  return `M${points.map(([x, y]) => `${x.toFixed(1)} ${y.toFixed(1)}`).join("L")}`;
}

function penStrokes(pen, stretches, dots) {
  return shape(
    "g",
    { class: `pen-${pen}` },
    shape("path", { class: "stroke", d: stretches.map(pathThrough).join("") }),
    shape("path", { class: "dots", d: dots.map(([x, y]) => `M${x} ${y}${MARKERS[pen]}`).join("") }),
  );
}

function bandShape(xs, band, x, y) {
  const outlines = unbroken(xs.map((at, i) => [x(at), y(band.low[i]), y(band.high[i])])).map(
    (stretch) => {
      const upper = stretch.map(([at, , high]) => [at, high]).reverse();
      return `${pathThrough([...stretch, ...upper])}z`;
    },
  );
  return shape("path", { class: "band", d: outlines.join("") });
}

/** Below its point, and further down if one of the `taken` places is in the way. */
function pointLabel(name, left, top, taken) {
  const lineHeight = 12;
  const box = { x: left + 4, y: top + lineHeight + 2, width: LETTER_WIDTH * name.length };
  const overlaps = (other) =>
    Math.abs(other.y - box.y) < lineHeight &&
    other.x < box.x + box.width &&
    box.x < other.x + other.width;
  while (taken.some(overlaps)) box.y += 2;
  taken.push(box);
  return [
    shape("path", { class: "axis", d: `M${left} ${top + 3}V${box.y - 4}h3` }),
    shape("text", { class: "name halo", x: box.x, y: box.y }, name),
  ];
}

/**
 * A line is {name, pen, ys}, and perhaps its own `xs`, or `labels` for points that are not joined.
 * The band is {name, low, high}. The axes are those of makeScale.
 */
function lineChart(chart) {
  const { band, lines, xs } = chart;
  const { svg, x, y } = chartFrame(
    chart,
    lines.flatMap((line) => line.xs ?? xs),
    [...lines.flatMap((line) => [...line.ys]), ...(band ? [...band.low, ...band.high] : [])],
  );
  if (band) svg.append(bandShape(xs, band, x, y));
  const targets = [];
  const labelled = [];
  for (const line of lines) {
    const points = (line.xs ?? xs).map((at, i) => [x(at), y(line.ys[i]), at, line.ys[i], i]);
    const stretches = unbroken(points);
    const stride =
      line.labels || points.length <= MOST_MARKERS_ON_A_LINE ? 1 : Math.ceil(points.length / 8);
    const dots = stretches.flatMap((stretch) => stretch.filter((_, i) => i % stride === 0));
    svg.append(penStrokes(line.pen, line.labels ? [] : stretches, dots));
    for (const [left, top, at, value, i] of stretches.flat()) {
      const name = line.labels?.[i] ?? line.name;
      targets.push({ left, top, name, at, value });
      if (line.labels) svg.append(...pointLabel(name, left, top, labelled));
    }
  }
  addTooltip(svg, (point) => {
    const reach = 30;
    const distance = (target) => Math.hypot(target.left - point.x, target.top - point.y);
    const [nearest] = highestFirst(
      targets.filter((one) => distance(one) < reach),
      (one) => -distance(one),
    );
    return (
      nearest &&
      `${nearest.name}\n${formatQuantity(nearest.value, chart.y.label)} at ${x.format(nearest.at)}`
    );
  });
  const sample = ({ pen, labels }) =>
    penStrokes(
      pen,
      labels
        ? []
        : [
            [
              [0, 5],
              [22, 5],
            ],
          ],
      [[11, 5]],
    );
  const entries = lines.map((line) => [sample(line), line.name]);
  if (band)
    entries.splice(1, 0, [shape("rect", { class: "band", width: 22, height: 10 }), band.name]);
  return element("div", {}, svg, legend(entries));
}
