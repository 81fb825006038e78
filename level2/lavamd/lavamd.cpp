#include "level2/lavamd/lavamd.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "core/base/text.hpp"
#include "core/benchmark/case.hpp"
#include "core/benchmark/time_split.hpp"
#include "core/io/fields.hpp"
#include "core/io/line_reader.hpp"
#include "core/io/number_table.hpp"

namespace shakedown::lavamd {
namespace {

/// The host recomputes every pair, which takes it about a core-minute at this size.
constexpr Count most_side = 32;

struct Particle {
  double v;
  std::array<double, 3> r;
  double charge;

  double square() const { return r[0] * r[0] + r[1] * r[1] + r[2] * r[2]; }
};

struct Cube {
  Count n;
  HostVector<Particle> particles;
};

constexpr Count columns = components + 1;

/// The columns of v, x, y, z and the charge: in that order, unless a header names all five.
std::array<Count, columns> column_order(const NumberTable& table) {
  constexpr std::array<std::string_view, columns> names{"v", "x", "y", "z", "q"};
  std::array<Count, columns> order{0, 1, 2, 3, 4};
  LineReader reader(table.path);
  while (reader.line_number() + 1 < table.lines.front()) {
    std::string line = lower_case(reader.next().value());
    std::ranges::replace_if(line, [](char c) { return c == '|' || c == '#'; }, ' ');
    std::vector<Count> named;
    for (std::string_view rest = line; !rest.empty();) {
      const std::string_view field = take_field(rest);
      const Count which = std::ranges::find(names, field == "charge" ? "q" : field) - names.begin();
      if (which < columns && std::ranges::count(named, which) == 0) named.push_back(which);
    }
    if (named.size() < columns) continue;
    for (Count column = 0; column < columns; ++column) order[named[column]] = column;
  }
  return order;
}

Cube read_cube(const std::string& path) {
  constexpr Count most_rows = box_particles * most_side * most_side * most_side;
  // No exponent is higher than this, so no sum overflows.
  constexpr double most_excess = 500;
  NumberTable table = read_number_table(
      path, {.rows = most_rows, .columns = 16, .numbers = 8 * most_rows, .magnitude = 1e8});
  if (table.columns == columns + table.label_columns.size()) {
    table.remove_columns(table.label_columns);
  }
  if (table.columns != columns) {
    throw table.error(0, fmt::format("a particle is five numbers (v, x, y, z and charge), not {}",
                                     table.columns));
  }
  Count n = 1;
  while (box_particles * n * n * n < table.rows) ++n;
  if (box_particles * n * n * n != table.rows) {
    throw table.error(table.rows - 1,
                      fmt::format("{} particles do not make a cube of boxes with {} in each; the "
                                  "next that does is {}",
                                  table.rows, box_particles, box_particles * n * n * n));
  }
  const std::array<Count, columns> order = column_order(table);
  Cube cube{n, HostVector<Particle>(table.rows)};
  for (Count i = 0; i < table.rows; ++i) {
    const auto at = [&](Count k) { return table.at(i, order[k]); };
    const Particle particle{at(0), {at(1), at(2), at(3)}, at(4)};
    if (particle.square() / 2 - particle.v > most_excess) {
      throw table.error(i,
                        fmt::format("v is more than {} below (x^2 + y^2 + z^2) / 2, so the "
                                    "potential could overflow; the columns are v, x, y, z, charge",
                                    most_excess));
    }
    cube.particles[i] = particle;
  }
  return cube;
}

/// Other applications take tables too, and only the whole of one tells them apart.
bool holds_particles(const std::string& path) {
  try {
    return looks_like_number_table(path) && read_cube(path).n > 0;
  } catch (const InputError&) {
    return false;
  }
}

/// Every number is from 0.1 to 1, as in Rodinia, but not in steps of 0.1.
Cube generate_cube(const Case& test) {
  const Count n = test.count("n");
  const Random random = test.random("particles");
  Cube cube{n, HostVector<Particle>(checked_product({n, n, n, box_particles}))};
  cpu::parallel_for(cube.particles.size(), [&](cpu::Range range) {
    for (Count i = range.begin; i < range.end; ++i) {
      const auto draw = [&](Count k) { return 0.1 + 0.9 * random.unit<double>(5 * i + k); };
      cube.particles[i] = {draw(0), {draw(1), draw(2), draw(3)}, draw(4)};
    }
  });
  return cube;
}

std::vector<Particle> partners_of_box(const Cube& cube, Count box) {
  const Count n = cube.n;
  std::vector<Particle> partners;
  for (Count offset = 0; offset < 27; ++offset) {
    // Below 0, these wrap round to more than n.
    const Count x = box % n + offset % 3 - 1;
    const Count y = box / n % n + offset / 3 % 3 - 1;
    const Count z = box / n / n + offset / 9 - 1;
    if (x >= n || y >= n || z >= n) continue;
    const Particle* const first = &cube.particles[((z * n + y) * n + x) * box_particles];
    partners.insert(partners.end(), first, first + box_particles);
  }
  return partners;
}

void expect_box(const Cube& cube, Count box, Expected* expected) {
  const std::vector<Particle> partners = partners_of_box(cube, box);
  double exponent = 0;  // bounds the sum of the magnitudes of an exponent's terms
  double reach = 0;
  double charge = 0;
  for (const Particle& partner : partners) {
    exponent = std::max(exponent, decay * (2 * std::abs(partner.v) + partner.square()));
    reach = std::max(reach, std::sqrt(partner.square()));
    charge += std::abs(partner.charge);
  }
  // Here and in the kernel: each addition, the roundings of an exponent, and the rest of a pair.
  const double roundings = 2 * (static_cast<double>(partners.size()) + 8 * exponent + 8);
  const double underflow = (charge + 1) * std::exp2(lowest_exponent + 1);

  for (Count i = 0; i < box_particles; ++i) {
    const Particle& own = cube.particles[box * box_particles + i];
    std::array<double, components> sums{};
    double magnitude = 0;
    for (const Particle& other : partners) {
      const double dot = own.r[0] * other.r[0] + own.r[1] * other.r[1] + own.r[2] * other.r[2];
      const double term = other.charge * std::exp(-decay * (own.v + other.v - dot));
      magnitude += std::abs(term);
      sums[0] += term;
      for (Count k = 1; k < components; ++k) sums[k] += 2 * term * (own.r[k - 1] - other.r[k - 1]);
    }
    const double tolerance = roundings * unit_roundoff<double> * magnitude + underflow;
    for (Count k = 0; k < components; ++k) {
      expected[components * i + k] = {sums[k], k == 0 ? tolerance : 4 * reach * tolerance};
    }
  }
}

void run(Case& test) {
  const Cube cube = test.files().empty() ? generate_cube(test) : read_cube(test.files().front());
  const Shape shape{cube.particles.size(), components};
  const auto particles = test.input<double>("particles", shape, [&](Count i) {
    const Particle& particle = cube.particles[i / components];
    return i % components == 0 ? particle.v : particle.r[i % components - 1];
  });
  const auto charges = test.input<double>("charges", cube.particles.size(),
                                          [&](Count i) { return cube.particles[i].charge; });
  const auto forces = test.output<double>("forces", shape);
  const auto solve = test.kernel<Forces>(cube.n);

  const Timing time = test.time([&](Stream& stream) { solve(particles, charges, forces, stream); });

  HostVector<Expected> expected(shape.size());
  cpu::parallel_for(cube.particles.size() / box_particles, [&](cpu::Range boxes) {
    for (Count box = boxes.begin; box < boxes.end; ++box) {
      expect_box(cube, box, &expected[box * box_particles * components]);
    }
  });
  test.verify_each(forces, [&](Count i) { return expected[i]; });
  const double pairs_of_boxes = std::pow(3 * static_cast<double>(cube.n) - 2, 3);
  test.report_rate("rate", pairs_of_boxes * box_particles * box_particles / 1e9, time);
}

/// Verification is what keeps a GPU's size down.
Count automatic_side(const Model& model, const Params& /*params*/) {
  constexpr Count on_gpu = 16;
  constexpr double boxes_for_a_thread = 256;
  const double side = std::cbrt(boxes_for_a_thread * static_cast<double>(model.threads));
  return model.gpu ? on_gpu : std::min(most_side, static_cast<Count>(std::ceil(side)));
}

const Registration registration{{
    .name = "level2.lavamd",
    .summary = "Rodinia's potentials and forces of particles in adjacent boxes (N-body)",
    .parameters = {count("n", "Boxes of 100 particles along each side of the cube",
                         {.tiny = 2,
                          .small = 6,
                          .medium = 10,
                          .large = 20,
                          .automatic = automatic_side,
                          .most = most_side})},
    .metrics = with_time_split({rate_metric("Gpair/s", "100 x 100 x (3 n - 2)^3 / time")}),
    .input = Input{.help = "A table of 100 n^3 particles, box by box: v, x, y, z and charge",
                   .replaces = {"n"},
                   .recognises = holds_particles,
                   .check = [](const std::vector<std::string>& paths) { read_cube(paths[0]); }},
    .counts_transfers = true,
    .run = run,
}};

}  // namespace
}  // namespace shakedown::lavamd
