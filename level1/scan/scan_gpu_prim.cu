#include "core/gpu/gpu.hpp"
#include "core/gpu/primitives.hpp"
#include "level1/scan/scan.hpp"

namespace shakedown::scan {
namespace {

namespace prim = gpu::prim;

constexpr unsigned threads = 256;

template <typename T>
__global__ void add_kernel(T term, Out<T> out) {
  for (Count i = gpu::global_thread(); i < out.size(); i += gpu::grid_threads()) out[i] += term;
}

template <typename T>
typename Scan<T>::Call plan(Device& device, const Count& n) {
  const prim::Workspace workspace(device, [&](prim::Scratch& none) {
    if (n > 0) prim::inclusive_sum<T>(none, nullptr, nullptr, n, nullptr);
  });
  return [n, workspace](T start, In<T> in, Out<T> out, Stream& stream) {
    check_sizes(n, in, out);
    if (n == 0) return;
    prim::Scratch scratch = workspace.scratch();
    prim::inclusive_sum(scratch, in.data(), out.data(), n, gpu::native(stream));
    // Only recent versions of the libraries start an inclusive scan from a value.
    if (start != 0) {
      gpu::launch(add_kernel<T>, gpu::grid_for(ceil_div(n, threads), threads), stream, start, out);
    }
  };
}

const Provide<Scan<float>> fp32{plan<float>, "vendor"};
const Provide<Scan<double>> fp64{plan<double>, "vendor"};

}  // namespace
}  // namespace shakedown::scan
