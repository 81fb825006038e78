#pragma once

// One name map over the CUDA runtime, HIP and the emulator, whose calls differ in their prefix.
#if defined(SHAKEDOWN_EMULATED_WARP_SIZE)
#include "tests/emulator/runtime.hpp"
#define SHAKEDOWN_GPU(name) emu##name
#define SHAKEDOWN_GPU_BACKEND "emu"
#elif defined(__HIP__)
#include <hip/hip_runtime.h>
#define SHAKEDOWN_GPU(name) hip##name
#define SHAKEDOWN_GPU_BACKEND "hip"
#else
#include <cuda_runtime.h>
#define SHAKEDOWN_GPU(name) cuda##name
#define SHAKEDOWN_GPU_BACKEND "cuda"
#endif

#include <string>

#include "core/base/error.hpp"
#include "core/device/device.hpp"

/// Calls the runtime, and throws if it fails: SHAKEDOWN_GPU_CALL(Malloc, &data, bytes).
#define SHAKEDOWN_GPU_CALL(name, ...) \
  ::shakedown::gpu::check(SHAKEDOWN_GPU(name)(__VA_ARGS__), SHAKEDOWN_GPU_BACKEND #name)

namespace shakedown::gpu {

using Result = SHAKEDOWN_GPU(Error_t);
using NativeStream = SHAKEDOWN_GPU(Stream_t);

inline std::string describe(Result result) {
  return std::string(SHAKEDOWN_GPU(GetErrorString)(result)) + " (error " +
         std::to_string(static_cast<int>(result)) + ")";
}

inline void check(Result result, const char* call) {
  if (result == SHAKEDOWN_GPU(Success)) return;
  const std::string message = std::string(call) + " failed: " + describe(result);
  // The runtime would otherwise report this error again at the next launch.
  static_cast<void>(SHAKEDOWN_GPU(GetLastError)());
  throw DeviceError(message);
}

/// The runtime keeps a current device for each thread.
inline void make_current(const Device& device) {
  SHAKEDOWN_GPU_CALL(SetDevice, device.info().ordinal);
}

/// What every Stream of a GPU is.
class GpuStream : public Stream {
 public:
  using Stream::Stream;
  NativeStream handle = nullptr;
};

/// The runtime's stream, ready for use on the calling thread.
inline NativeStream native(Stream& stream) {
  make_current(stream.device());
  return static_cast<GpuStream&>(stream).handle;
}

}  // namespace shakedown::gpu
