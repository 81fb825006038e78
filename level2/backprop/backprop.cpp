#include "level2/backprop/backprop.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/benchmark/case.hpp"
#include "core/benchmark/time_split.hpp"
#include "core/io/number_table.hpp"
#include "core/io/pgm.hpp"

namespace shakedown::backprop {
namespace {

constexpr Count most_in_file = 1 << 24;
constexpr ImageLimits image_limits{.most_side = most_in_file, .pixels = most_in_file};
constexpr TableLimits table_limits{
    .rows = most_in_file, .columns = most_in_file, .numbers = most_in_file, .magnitude = 1e6};

/// The constant unit, and then the sample.
template <typename Value>
HostVector<float> make_inputs(Count n, const Value& value) {
  HostVector<float> inputs(n + 1);
  inputs[0] = 1;
  for (Count i = 0; i < n; ++i) inputs[i + 1] = static_cast<float>(value(i));
  return inputs;
}

HostVector<float> read_inputs(const std::vector<std::string>& paths) {
  if (looks_like_pgm(paths.front())) {
    const GreyImages image = read_pgm(paths, image_limits);
    const double white = image.whites.front();
    return make_inputs(image.pixels.size(), [&](Count i) { return image.pixels[i] / white; });
  }
  NumberTable table = read_number_table(paths.front(), table_limits);
  if (table.rows > 1) table.remove_columns(table.label_columns);
  if (table.rows > 1 && table.columns > 1) {
    throw table.error(1, fmt::format("the table has {} rows of {} numbers, but backprop trains on "
                                     "one sample: give one row, one column or a PGM image",
                                     table.rows, table.columns));
  }
  return make_inputs(table.values.size(), [&](Count i) { return table.values[i]; });
}

/// Numbers between -scale and scale.
struct Drawn {
  Random random;
  float scale;

  float operator()(Count i) const { return scale * random.centered<float>(i); }
};

struct Layer {
  Drawn weights;
  Drawn changes;
};

/// Rodinia's weights, from 0 to 1, saturate every unit, and nothing is learnt. These give sums of
/// about 1 for any sample. The last changes are as if the network had been trained before.
Layer draw_layer(const Case& test, const std::string& name, double norm_of_inputs) {
  constexpr float usual_change = 0x1p-8F;
  return {{test.random(name + "_weights"), static_cast<float>(1 / norm_of_inputs)},
          {test.random(name + "_changes"), usual_change}};
}

double norm(const HostVector<float>& values) {
  double squares = 0;
  for (const double value : values) squares += value * value;
  return std::sqrt(squares);
}

/// Allows for so many roundings in fp32 of terms whose magnitudes add up to `magnitude`.
Expected rounded(double value, double magnitude, int roundings) {
  return {value, (roundings + 0.01) * unit_roundoff<float> * magnitude +
                     roundings * double{std::numeric_limits<float>::min()}};
}

/// A sum of exact products, which may be taken in any order.
struct WeightedSum {
  double value = 0;
  double magnitude = 0;

  void add(double term) {
    value += term;
    magnitude += std::abs(term);
  }

  Expected activation(Count terms) const {
    const double sigmoid = 1 / (1 + std::exp(-value));
    Expected due = rounded(sigmoid, sigmoid, 1);
    // Both this sum and the kernel's are rounded, and the sigmoid's slope is at most 1/4.
    due.tolerance += 2 * static_cast<double>(terms) * unit_roundoff<double> * magnitude / 4;
    return due;
  }
};

std::vector<WeightedSum> hidden_sums(const HostVector<float>& inputs, const Drawn& weights) {
  std::vector<WeightedSum> sums(hidden_units);
  cpu::parallel_for(hidden_units, [&](cpu::Range units) {
    for (Count j = units.begin; j < units.end; ++j) {
      WeightedSum sum;
      for (Count i = 0; i < inputs.size(); ++i) {
        sum.add(double{inputs[i]} * weights(i * hidden_units + j));
      }
      sums[j] = sum;
    }
  });
  return sums;
}

/// Weight i, or its change, after its unit's `delta` has met its `input`.
Expected updated(const Layer& layer, Count i, double delta, double input, bool is_weight) {
  const double learnt = learning_rate * delta * input;
  const double kept = double{momentum} * layer.changes(i);
  const double magnitude = std::abs(learnt) + std::abs(kept);
  if (!is_weight) return rounded(learnt + kept, magnitude, 3);
  const double weight = layer.weights(i);
  return rounded(weight + learnt + kept, std::abs(weight) / 4 + magnitude, 4);
}

/// Checks an array of units in which each is due what `expected` makes of the array, and keeps it.
std::vector<float> verify_units(
    Case& test, const char* name, DeviceSpan<float> units,
    const std::function<Expected(Count, std::span<const float>)>& expected) {
  std::vector<float> kept;
  test.verify(units, [&](std::span<const float> found) {
    Mismatches mismatches;
    for (Count j = 0; j < found.size(); ++j) {
      const Expected due = expected(j, found);
      if (!matches(found[j], due)) mismatches.add(1, j, found[j], due);
    }
    mismatches.check(name, found.size());
    kept.assign(found.begin(), found.end());
  });
  return kept;
}

/// Each stage is checked from the verified results of the one before, so errors do not add up.
void verify(Case& test, const HostVector<float>& inputs, const Layer& bottom, const Layer& top,
            const Network<float>& after, const Units& units) {
  const std::vector<WeightedSum> sums = hidden_sums(inputs, bottom.weights);
  const std::vector<float> activations =
      verify_units(test, "activations", units.activations, [&](Count j, auto found) {
        if (j < hidden_units) return sums[j].activation(inputs.size());
        WeightedSum sum;
        sum.add(top.weights(0));
        for (Count k = 0; k < hidden_units; ++k) sum.add(double{found[k]} * top.weights(k + 1));
        return sum.activation(hidden_units + 1);
      });
  const std::vector<float> deltas =
      verify_units(test, "deltas", units.deltas, [&](Count j, auto found) {
        const double unit = activations[j];
        const double error =
            j < hidden_units ? double{found[hidden_units]} * top.weights(j + 1) : target - unit;
        const double delta = unit * (1 - unit) * error;
        return rounded(delta, std::abs(delta), 1);
      });
  for (const bool is_weight : {false, true}) {
    test.verify_each(is_weight ? after.hidden_weights : after.hidden_changes, [&](Count j) {
      return updated(top, j, deltas[hidden_units], j == 0 ? 1 : activations[j - 1], is_weight);
    });
    test.verify_each(is_weight ? after.input_weights : after.input_changes, [&](Count i) {
      return updated(bottom, i, deltas[i % hidden_units], inputs[i / hidden_units], is_weight);
    });
  }
}

void run_backprop(Case& test) {
  const auto drawn = [sample = test.random("inputs")](Count i) { return sample.unit<float>(i); };
  const HostVector<float> host =
      test.files().empty() ? make_inputs(test.count("n"), drawn) : read_inputs(test.files());
  const Layer bottom = draw_layer(test, "input", norm(host));
  const Layer top = draw_layer(test, "hidden", 2);
  const Shape matrix{host.size(), hidden_units};
  const Shape column{hidden_units + 1};
  const auto inputs = test.upload("inputs", host);
  const Network<const float> before{test.input<float>("input_weights", matrix, bottom.weights),
                                    test.input<float>("input_changes", matrix, bottom.changes),
                                    test.input<float>("hidden_weights", column, top.weights),
                                    test.input<float>("hidden_changes", column, top.changes)};
  const Network<float> after{test.output<float>("new_input_weights", matrix),
                             test.output<float>("new_input_changes", matrix),
                             test.output<float>("new_hidden_weights", column),
                             test.output<float>("new_hidden_changes", column)};
  const Units units{test.output<float>("activations", column),
                    test.output<float>("deltas", column)};
  const auto train = test.kernel<Train>(host.size());

  const Timing time =
      test.time([&](Stream& stream) { train(inputs, before, after, units, stream); });

  verify(test, host, bottom, top, after, units);
  test.report_rate("rate", static_cast<double>(matrix.size() + column.size()) / 1e9, time);
}

/// The four matrices together are beyond the cache.
Count automatic_inputs(const Model& model, const Params& /*params*/) {
  return ceil_div(model.bytes_beyond_cache(), 4 * hidden_units * sizeof(float));
}

const Registration registration{{
    .name = "level2.backprop",
    .summary =
        "Rodinia's training step of a neural network with one wide layer (unstructured grid)",
    .parameters = {count("n", "Inputs of the network",
                         {.tiny = 300,
                          .small = 1 << 16,
                          .medium = 1 << 21,
                          .large = 1 << 24,
                          .automatic = automatic_inputs,
                          .most = Count{1} << 32U})},
    .metrics = with_time_split({rate_metric("Gweight/s", "(16 (n + 1) + 17) / time")}),
    .input = Input{.help = "One sample: a PGM image, or a row or column of numbers as text or CSV",
                   .replaces = {"n"},
                   .recognises = looks_like_pgm,
                   .check = [](const auto& paths) { read_inputs(paths); }},
    .counts_transfers = true,
    .run = run_backprop,
}};

}  // namespace
}  // namespace shakedown::backprop
