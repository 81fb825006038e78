#pragma once

#include "core/device/kernel.hpp"

namespace shakedown::lud {

/// A = L U in place, without pivoting: U replaces the upper triangle, and L the rest, less its
/// diagonal of ones. It is planned for the order n. The matrix is a whole allocation, row-major.
///
/// A back end may sum in any order and multiply by a pivot's reciprocal, but inverts no block, and
/// a zero pivot must leave the rows and columns up to its own unharmed.
struct Factorise : Kernel<void(DeviceSpan<float> matrix, Stream&), Count> {};

}  // namespace shakedown::lud
