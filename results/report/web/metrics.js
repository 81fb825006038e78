// The fleet as metrics_data.cpp wrote it. A place is {host, device, peerHost, peerDevice}, with -1
// for what it lacks. A mark is a place at which the verdict has a symptom, with its severity.

const SEVERITIES = ["fail", "warn"];
const SIZE_KEYS = ["bytes", "chunk_bytes", "n"];

function placeAt([host, device, peerHost, peerDevice]) {
  return { host, device, peerHost, peerDevice };
}

/** Five numbers are a place, and how many there are from it with its last part counting up. */
function readPlaces(numbers) {
  const places = [];
  for (let i = 0; i < numbers.length; i += 5) {
    const [host, device, peerHost, peerDevice, count] = numbers.slice(i, i + 5);
    for (let k = 0; k < count; k++) {
      if (peerDevice >= 0) places.push({ host, device, peerHost, peerDevice: peerDevice + k });
      else if (peerHost >= 0) places.push({ host, device, peerHost: peerHost + k, peerDevice });
      else places.push({ host, device: device + k, peerHost, peerDevice });
    }
  }
  return places;
}

/** The marks of one metric. A link between nodes is marked whatever its rail. */
class Marks {
  #byHost = new Map();

  static #key(device, peerHost, peerDevice) {
    const mostDevices = 2 ** 16;
    return ((peerHost + 1) * mostDevices + peerDevice + 1) * mostDevices + device + 1;
  }

  /** Five numbers are a severity and a place. */
  constructor(numbers) {
    for (let i = 0; i < numbers.length; i += 5) {
      const [severity, host, device, peerHost, peerDevice] = numbers.slice(i, i + 5);
      const mark = { host, device, peerHost, peerDevice, severity: SEVERITIES[severity] };
      if (peerHost >= 0 && peerHost !== host) mark.device = mark.peerDevice = -1;
      if (!this.#byHost.has(host)) this.#byHost.set(host, new Map());
      const [ofHost, key] = [
        this.#byHost.get(host),
        Marks.#key(mark.device, peerHost, mark.peerDevice),
      ];
      if (ofHost.get(key)?.severity !== "fail") ofHost.set(key, mark);
    }
    this.all = [...this.#byHost.values()].flatMap((ofHost) => [...ofHost.values()]);
  }

  #ofEnd(host, device) {
    const ofHost = this.#byHost.get(host);
    return ofHost && (ofHost.get(Marks.#key(device, -1, -1)) ?? ofHost.get(Marks.#key(-1, -1, -1)));
  }

  /** A node's mark covers its devices, and a device's covers its links. */
  covering({ host, device, peerHost, peerDevice }, rail) {
    if (peerHost < 0) return this.#ofEnd(host, device);
    const marks = [
      this.#byHost.get(host)?.get(Marks.#key(device, peerHost, peerDevice)),
      this.#ofEnd(host, rail ?? device),
      this.#ofEnd(peerHost, rail ?? peerDevice),
    ];
    return marks.find((mark) => mark?.severity === "fail") ?? marks.find(Boolean);
  }
}

function graver(first, second) {
  return first === "fail" ? first : (second ?? first);
}

function gravity(severity) {
  return severity ? SEVERITIES.length - SEVERITIES.indexOf(severity) : 0;
}

function paramText(key, value) {
  return key.endsWith("bytes") && Number(value) > 0 ? formatBytes(Number(value)) : value;
}

function caseText(benchmark, params) {
  return [benchmark, ...params.map(([key, value]) => `${key}=${paramText(key, value)}`)].join(" ");
}

/** One metric of one case, on like devices or like links. */
class Metric {
  #values;
  #places;
  #marks;
  #suspects;

  constructor(fields, fleet) {
    Object.assign(this, fields, { fleet, median: fields.cells.median });
    const brief = this.benchmark.replace(/^(level\d|parallel)\./, "");
    this.title = this.label || (brief === this.name ? this.benchmark : `${brief} ${this.name}`);
    this.#marks = fleet.marks[this.markList];
    this.marks = this.#marks?.all ?? [];
  }

  param(key) {
    return this.params.find(([name]) => name === key)?.[1];
  }

  /** Its case and its devices, perhaps without one parameter. */
  caption(without) {
    const params = this.params.filter(([key]) => key !== without);
    return [caseText(this.benchmark, params), this.link, this.model].filter(Boolean).join(" · ");
  }

  /** NaN where the case failed. */
  get values() {
    const { values, count, median } = this.cells;
    return (this.#values ??=
      values === null ? new Float64Array(count).fill(median) : unpack(values));
  }

  get places() {
    return (this.#places ??= this.fleet.placesOf(this.cells.stretches));
  }

  get firstPlace() {
    return this.fleet.places[this.cells.stretches[0]];
  }

  get isOfLinks() {
    return this.firstPlace.peerHost >= 0;
  }

  /** If so, each cell is the worst rail from one node to another. */
  get crossesNodes() {
    return this.cells.rails !== null;
  }

  get noun() {
    if (this.isOfLinks) return "link";
    return this.firstPlace.host < 0 ? "job" : this.firstPlace.device < 0 ? "node" : "device";
  }

  change(value) {
    return value === this.median ? 0 : (value - this.median) / Math.abs(this.median);
  }

  /** The share by which a value is worse than the median; Infinity if the case failed. */
  shortfall(value) {
    if (Number.isNaN(value)) return Infinity;
    return Math.min(
      Number.MAX_VALUE,
      this.better === "higher" ? -this.change(value) : this.change(value),
    );
  }

  get worstValue() {
    return this.better === "higher" ? this.cells.min : this.cells.max;
  }

  markAt(index) {
    return this.#marks?.covering(this.places[index], this.cells.rails?.[index]);
  }

  /**
   * For each mark that covers cells here: {name, severity, index, value} of the middle one. The
   * worst come first.
   */
  get suspects() {
    if (this.marks.length === 0) return [];
    if (this.#suspects) return this.#suspects;
    const covered = groupBy(
      indicesWhere(this.values, (index) => this.markAt(index)),
      (index) => this.markAt(index),
    );
    const suspects = [...covered].map(([mark, indices]) => {
      // An end may be slow in only one direction, which is half of its links.
      const middle = (indices.length - 1) >> (this.isOfLinks ? 2 : 1);
      const index = highestFirst(indices, (i) => this.shortfall(this.values[i]))[middle];
      return { name: this.nameOf(mark), severity: mark.severity, index, value: this.values[index] };
    });
    return (this.#suspects = highestFirst(suspects, (one) => this.shortfall(one.value)));
  }

  get severity() {
    return this.suspects.reduce((severity, one) => graver(severity, one.severity), undefined);
  }

  /** Orders metrics by how much they have to tell. */
  get interest() {
    return gravity(this.severity) + Math.min(0.99, this.shortfall(this.worstValue));
  }

  nameOf(place) {
    if (this.crossesNodes && place.device >= 0)
      return `${this.fleet.hosts[place.host]} rail ${place.device}`;
    return this.fleet.nameOf(place, this.backend);
  }

  describe(value) {
    if (Number.isNaN(value)) return "no result: the case failed";
    return `${formatQuantity(value, this.unit)}, ${formatChange(this.change(value))} against the median`;
  }
}

class Fleet {
  #layouts = new Map();

  constructor({ hosts, places, marks, metrics }) {
    this.hosts = hosts;
    this.places = readPlaces(places);
    this.marks = marks.map((numbers) => new Marks(numbers));
    this.metrics = metrics.map((fields) => new Metric(fields, this));
    this.speeds = this.metrics.filter((metric) => metric.isSpeed);
    this.sweeps = this.findSweeps();
    this.headlines = this.findHeadlines();
  }

  /** Most metrics have the same places, and share one array. */
  placesOf(stretches) {
    const key = stretches.join();
    if (!this.#layouts.has(key)) {
      const places = [];
      for (let i = 0; i < stretches.length; i += 2) {
        for (let k = 0; k < stretches[i + 1]; k++) places.push(this.places[stretches[i] + k]);
      }
      this.#layouts.set(key, places);
    }
    return this.#layouts.get(key);
  }

  nameOf({ host, device, peerHost, peerDevice }, backend) {
    if (host < 0) return "the job";
    const part = (number) =>
      number < 0 ? "" : ` ${["cuda", "hip"].includes(backend) ? "GPU" : "device"} ${number}`;
    const peer =
      peerHost < 0
        ? ""
        : ` to${peerHost === host ? "" : ` ${this.hosts[peerHost]}`}${part(peerDevice)}`;
    return this.hosts[host] + part(device) + peer;
  }

  /** Speeds that differ only in a size: {key, metrics from the smallest, headline}. */
  findSweeps() {
    const leastSizes = 3;
    const keyOf = (metric) => SIZE_KEYS.find((key) => Number(metric.param(key)) > 0);
    const sized = this.speeds.filter((metric) => keyOf(metric) && !metric.param("scaling"));
    const families = groupBy(sized, (metric) =>
      [metric.backend, metric.name, metric.caption(keyOf(metric))].join(),
    );
    return [...families.values()]
      .filter((family) => family.length >= leastSizes)
      .map((family) => {
        const key = keyOf(family[0]);
        const metrics = highestFirst(family, (metric) => -Number(metric.param(key)));
        return { key, metrics, headline: metrics.at(metrics[0].better === "higher" ? -1 : 0) };
      });
  }

  /**
   * The speeds, with one size for each sweep, and any other size that alone shows some node's
   * symptom.
   */
  findHeadlines() {
    const spare = new Set(this.speeds.filter((metric) => metric.param("scaling")));
    for (const { metrics, headline } of this.sweeps) {
      const shown = new Set(headline.marks.map((mark) => mark.host));
      for (const metric of metrics) {
        if (metric !== headline && metric.marks.every((mark) => shown.has(mark.host)))
          spare.add(metric);
        for (const mark of metric.marks) shown.add(mark.host);
      }
    }
    return this.speeds.filter((metric) => !spare.has(metric));
  }
}

/** A Map from each metric to its title, with only what tells it from the others of that title. */
function shortNames(metrics) {
  const names = new Map();
  for (const [title, alike] of groupBy(metrics, (metric) => metric.title)) {
    const differs = (read) => alike.some((other) => read(other) !== read(alike[0]));
    for (const metric of alike) {
      const params = metric.params.filter(([key]) => differs((other) => other.param(key)));
      const parts = [
        ...params.map(([key, value]) =>
          /^\d+$/.test(value) && !key.endsWith("bytes") ? `${key}=${value}` : paramText(key, value),
        ),
        ...["link", "model"]
          .filter((field) => differs((other) => other[field]))
          .map((field) => metric[field]),
      ];
      names.set(metric, [title, parts.join(", ")].filter(Boolean).join(": "));
    }
  }
  return names;
}
