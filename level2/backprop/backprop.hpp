#pragma once

#include <cmath>

#include "core/device/kernel.hpp"

// One step of training, on one sample, of Rodinia's network: many inputs, 16 hidden units and one
// output, all sigmoid. The first unit of the input and hidden layers is a constant 1, whose weights
// are the biases. Arrays are in fp32. Sums are taken in fp64, so that a lost term shows.
namespace shakedown::backprop {

inline constexpr Count hidden_units = 16;
inline constexpr float learning_rate = 0.3F;
inline constexpr float momentum = 0.3F;
inline constexpr double target = 0.1;

/// Weights, and the changes last made to them. The arrays are whole allocations.
template <typename T>
struct Network {
  DeviceSpan<T> input_weights;  ///< a row of 16 for each input
  DeviceSpan<T> input_changes;
  DeviceSpan<T> hidden_weights;  ///< 17, to the output
  DeviceSpan<T> hidden_changes;
};

/// For the 16 hidden units and then the output.
struct Units {
  DeviceSpan<float> activations;
  DeviceSpan<float> deltas;
};

template <typename Sum>
constexpr float activation(Sum sum) {
  return static_cast<float>(1 / (1 + std::exp(-sum)));
}

/// What lies between the two passes over the input's weights, for one of the 17 units of the hidden
/// layer. The constant one, which has no delta of its own, keeps the output's.
template <typename Hidden>
constexpr void train_top(Count unit, const Hidden& hidden, const Network<const float>& before,
                         const Network<float>& after, const Units& units) {
  double sum = before.hidden_weights[0];
  for (Count j = 0; j < hidden_units; ++j) sum += double{hidden[j]} * before.hidden_weights[j + 1];
  const float output = activation(sum);
  const auto delta = static_cast<float>(output * (1.0 - output) * (target - output));
  const float own = unit == 0 ? 1 : hidden[unit - 1];
  const float weight = before.hidden_weights[unit];
  const float change = learning_rate * delta * own + momentum * before.hidden_changes[unit];
  after.hidden_changes[unit] = change;
  after.hidden_weights[unit] = weight + change;
  if (unit == 0) {
    units.activations[hidden_units] = output;
    units.deltas[hidden_units] = delta;
  } else {
    units.activations[unit - 1] = own;
    units.deltas[unit - 1] = static_cast<float>(own * (1.0 - own) * delta * weight);
  }
}

struct Train : Kernel<void(DeviceSpan<const float> inputs, const Network<const float>& before,
                           const Network<float>& after, const Units& units, Stream&),
                      Count /*inputs*/> {};

}  // namespace shakedown::backprop
