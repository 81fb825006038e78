#pragma once

#include <cstdint>

#include "core/gpu/runtime.hpp"

// Atomic loads and stores that the whole device sees, and that order nothing else. A message that
// fits in the word needs no more, and saves the cache flushes behind an acquire or a release.
namespace shakedown::gpu {

#if defined(SHAKEDOWN_EMULATED_WARP_SIZE)

inline std::uint64_t load_relaxed(const std::uint64_t* place) { return *place; }
inline void store_relaxed(std::uint64_t* place, std::uint64_t value) {
  emu::pause();  // lets other threads see one store without the next
  *place = value;
}

#elif defined(__HIP__)

__device__ __forceinline__ std::uint64_t load_relaxed(const std::uint64_t* place) {
  return __hip_atomic_load(place, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT);
}
__device__ __forceinline__ void store_relaxed(std::uint64_t* place, std::uint64_t value) {
  __hip_atomic_store(place, value, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT);
}

#else

__device__ __forceinline__ std::uint64_t load_relaxed(const std::uint64_t* place) {
  std::uint64_t value;
  asm volatile("ld.relaxed.gpu.u64 %0, [%1];" : "=l"(value) : "l"(place) : "memory");
  return value;
}
__device__ __forceinline__ void store_relaxed(std::uint64_t* place, std::uint64_t value) {
  asm volatile("st.relaxed.gpu.u64 [%0], %1;" : : "l"(place), "l"(value) : "memory");
}

#endif

}  // namespace shakedown::gpu
