#include "core/gpu/radix_sort.hpp"
#include "level1/sort/sort.hpp"

namespace shakedown::sort {
namespace {

Sort::Call plan(Device& device, const Count& n) {
  const gpu::RadixSort<Word, Word> library(device, n);
  return [n, library](In in, Out out, Stream& stream) {
    check_sizes(n, in, out);
    library(in.keys.data(), out.keys.data(), in.values.data(), out.values.data(), stream);
  };
}

const Provide<Sort> provided{plan, "vendor"};

}  // namespace
}  // namespace shakedown::sort
