// Kernels under the roofs that the same model of device was measured to have.

const ELEMENT_BYTES = { fp64: 8, fp32: 4, tf32: 4, fp16: 2, bf16: 2, fp8: 1 };

/** For kernels that report no bandwidth: their operations for each element that they must move. */
const FLOPS_PER_ELEMENT = {
  "level1.gemm": (n) => (2 * n) / 3,
  "level1.fft": (n) => (5 * Math.log2(n)) / 4,
};

/** Its bandwidth is PCIe's. */
const OFF_DEVICE = "level1.triad";

function intensityOf(flops, bandwidths) {
  const bandwidth = bandwidths.get(flops.caption())?.[0];
  if (bandwidth) return flops.median / bandwidth.median;
  return (
    FLOPS_PER_ELEMENT[flops.benchmark]?.(Number(flops.param("n"))) /
    ELEMENT_BYTES[flops.param("precision")]
  );
}

/**
 * {memory, roofs, kernels}, with the fastest case of each kernel and precision; null without a
 * roof or a kernel.
 */
function rooflineOf(metrics) {
  const named = (name, unit) =>
    metrics.filter((metric) => metric.name === name && metric.unit === unit && metric.median > 0);
  const fastest = (all) => highestFirst(all, (metric) => metric.median)[0];
  const fastestOfEach = (all, keyOf) =>
    [...groupBy(all, keyOf)].map(([name, alike]) => ({ name, metric: fastest(alike) }));
  const [flops, bandwidths] = [named("flops", "GFLOP/s"), named("bandwidth", "GB/s")];
  const memory = fastest(
    bandwidths.filter((metric) => metric.benchmark === "level0.stream"),
  )?.median;
  const byCase = groupBy(bandwidths, (metric) => metric.caption());
  const placed = flops.filter(
    (metric) => metric.benchmark !== OFF_DEVICE && intensityOf(metric, byCase) > 0,
  );
  const kernels = fastestOfEach(placed, (metric) =>
    [metric.benchmark.split(".").at(-1), metric.param("precision")].join(" ").trim(),
  ).map((kernel) => ({ ...kernel, intensity: intensityOf(kernel.metric, byCase) }));
  if (!memory || kernels.length === 0) return null;
  const precisions = new Set(kernels.map(({ metric }) => metric.param("precision")));
  const roofs = fastestOfEach(
    flops.filter((metric) => precisions.has(metric.param("precision"))),
    (metric) => metric.param("precision"),
  ).filter(
    ({ metric }) => metric.benchmark === "level0.flops" || metric.benchmark === "level1.gemm",
  );
  return { memory, roofs, kernels };
}

function rooflineView(model, { memory, roofs, kernels }) {
  const roofOf = (kernel) =>
    roofs.find(({ name }) => name === kernel.metric.param("precision"))?.metric.median ?? Infinity;
  const share = (kernel) =>
    kernel.metric.median / Math.min(memory * kernel.intensity, roofOf(kernel));
  const ridges = roofs.map(({ metric }) => metric.median / memory);
  const intensities = [...kernels.map((kernel) => kernel.intensity), ...ridges];
  const [least, most] = [Math.min(...intensities) / 2, Math.max(...intensities) * 6];
  const slope = [least, ridges.length > 0 ? Math.max(...ridges) : most];
  const chart = lineChart({
    size: { width: 700, height: 360 },
    x: { label: "operations for each byte", isLog: true, padding: 0 },
    y: { label: "GFLOP/s", isLog: true },
    lines: [
      {
        name: `memory, ${formatQuantity(memory, "GB/s")}`,
        pen: "guide",
        xs: slope,
        ys: slope.map((x) => x * memory),
      },
      ...roofs.map(({ name, metric }, i) => ({
        name: `${name ?? "arithmetic"}, ${formatQuantity(metric.median, "GFLOP/s")} in ${metric.benchmark}`,
        pen: i % 4,
        xs: [ridges[i], most],
        ys: [metric.median, metric.median],
      })),
      {
        name: "kernel",
        pen: "main",
        labels: kernels.map((kernel) => kernel.name),
        xs: kernels.map((kernel) => kernel.intensity),
        ys: kernels.map((kernel) => kernel.metric.median),
      },
    ],
  });
  const columns = [
    { title: "Kernel", value: (kernel) => kernel.name },
    { title: "FLOP/byte", isNumber: true, value: (kernel) => kernel.intensity },
    { title: "GFLOP/s", isNumber: true, value: (kernel) => kernel.metric.median },
    {
      title: "Of its roof",
      isNumber: true,
      value: share,
      text: (kernel) => `${(100 * share(kernel)).toFixed(0)}%`,
    },
  ];
  const table = dataTable({
    columns,
    rows: kernels,
    onPick: (kernel) => showMetric(kernel.metric),
  });
  return [element("h3", {}, model), element("div", { class: "beside" }, chart, table)];
}

function drawRoofline({ fleet }) {
  const ofDevices = fleet.metrics.filter((metric) => metric.scope === "device");
  const views = [...groupBy(ofDevices, (metric) => `${metric.model} (${metric.backend})`)].flatMap(
    ([model, metrics]) => {
      const roofline = rooflineOf(metrics);
      return roofline ? [rooflineView(model, roofline)] : [];
    },
  );
  return views.length > 0 ? views : null;
}
