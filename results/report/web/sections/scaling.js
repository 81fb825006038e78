// The curves of `shakedown scale`.

function scalingCharts({ title, points }) {
  const xs = points.map((point) => point.ranks);
  const x = { label: "ranks", isLog: true, ticks: xs };
  const of = (field) => points.map((point) => point[field]);
  const [benchmark, ...params] = title.split(" ");
  const caption = `${params.join(" ")} · against ${counted(xs[0], "rank")}`;
  const speedup = () =>
    lineChart({
      xs,
      x,
      y: { label: "speed-up", isLog: true },
      band: { name: "all samples", low: of("least"), high: of("most") },
      lines: [
        { name: "measured", pen: "main", ys: of("speedup") },
        { name: "ideal", pen: "guide", ys: xs.map((ranks) => ranks / xs[0]) },
      ],
    });
  const efficiency = () =>
    lineChart({
      xs,
      x,
      y: { label: "%", include: [0] },
      lines: [
        { name: "measured", pen: "main", ys: of("efficiency").map((share) => 100 * share) },
        { name: "ideal", pen: "guide", ys: xs.map(() => 100) },
      ],
    });
  return [
    { title: `${benchmark}: speed-up`, caption, draw: speedup },
    { title: `${benchmark}: efficiency`, caption, draw: efficiency },
  ];
}

function drawScaling({ scaling }) {
  const pairs = scaling.map(scalingCharts);
  return pairs.length > 0
    ? gallery([...pairs.map(([first]) => first), ...pairs.map(([, second]) => second)])
    : null;
}
