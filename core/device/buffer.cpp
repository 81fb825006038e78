#include "core/device/buffer.hpp"

#include <algorithm>

#include "core/cpu/host_memory.hpp"

namespace shakedown {

std::shared_ptr<void> allocate_bytes(Device& device, Memory memory, Count bytes) {
  bytes = std::max<Count>(bytes, 1);  // an empty array still has an address of its own
  if (memory == Memory::pageable) {
    return {cpu::allocate(bytes), [bytes](void* data) { cpu::release(data, bytes); }};
  }
  return {device.allocate(memory, bytes),
          [&device, memory, bytes](void* data) { device.release(memory, data, bytes); }};
}

}  // namespace shakedown
