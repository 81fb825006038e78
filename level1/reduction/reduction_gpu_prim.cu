#include "core/gpu/primitives.hpp"
#include "level1/reduction/reduction.hpp"

namespace shakedown::reduction {
namespace {

namespace prim = gpu::prim;

template <typename T>
typename Reduce<T>::Call plan(Device& device, const Count& n) {
  const prim::Workspace workspace(
      device, [&](prim::Scratch& none) { prim::sum<T>(none, nullptr, nullptr, n, nullptr); });
  return [n, workspace](In<T> in, Out<T> sum, Stream& stream) {
    check_sizes(n, in, sum);
    if (n == 0) return stream.fill_bytes(sum.data(), 0, sum.size_bytes());
    prim::Scratch scratch = workspace.scratch();
    prim::sum(scratch, in.data(), sum.data(), n, gpu::native(stream));
  };
}

const Provide<Reduce<float>> fp32{plan<float>, "vendor"};
const Provide<Reduce<double>> fp64{plan<double>, "vendor"};

}  // namespace
}  // namespace shakedown::reduction
