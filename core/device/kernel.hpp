#pragma once

#include <functional>
#include <string_view>
#include <typeinfo>

#include "core/device/buffer.hpp"
#include "core/device/module.hpp"

namespace shakedown {

/// The base of a kernel's declaration, which is what each back end implements:
///
///     template <typename T>
///     struct Scale : Kernel<void(DeviceSpan<const T> in, DeviceSpan<T> out, Stream&)> {};
///
/// A call queues work on the stream and does not wait. `Setup` lists what a back end is told
/// beforehand, untimed, to make a plan, a handle or a workspace.
template <typename Signature, typename... Setup>
struct Kernel {
  using Call = std::function<Signature>;
  using Function = Signature*;
  using Factory = Call (*)(Device&, const Setup&...);

  /// The module, such as "blas", that holds the variants which the back end itself lacks.
  static constexpr std::string_view library{};
};

/// Offers an implementation of K. The back end is that of the binary which the file is linked into.
///
///     const Provide<Scale<float>> scale_fp32{scale<float>};
template <typename K>
class Provide {
 public:
  explicit Provide(typename K::Function function, const char* variant = "native")
      : Provide(reinterpret_cast<void (*)()>(function), false, variant) {}
  explicit Provide(typename K::Factory factory, const char* variant = "native")
      : Provide(reinterpret_cast<void (*)()>(factory), true, variant) {}
  Provide(const Provide&) = delete;
  Provide& operator=(const Provide&) = delete;

 private:
  // The mangled name is the same under g++, nvcc and clang, and holds the template's arguments.
  Provide(void (*address)(), bool is_factory, const char* variant)
      : entry_{typeid(K).name(), variant, address, is_factory, this_module().kernels} {
    this_module().kernels = &entry_;
  }

  KernelEntry entry_;
};

/// Throws Skipped if the variant needs a library that is missing.
const KernelEntry& find_kernel(std::string_view backend, const char* name, std::string_view variant,
                               std::string_view library);

template <typename K, typename... Setup>
typename K::Call make_kernel(Device& device, std::string_view variant, const Setup&... setup) {
  const KernelEntry& entry =
      find_kernel(device.info().backend, typeid(K).name(), variant, K::library);
  if (!entry.is_factory) return reinterpret_cast<typename K::Function>(entry.address);
  return reinterpret_cast<typename K::Factory>(entry.address)(device, setup...);
}

}  // namespace shakedown
