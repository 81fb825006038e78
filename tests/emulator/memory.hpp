#pragma once

#include <cstddef>
#include <cstdint>

namespace emu {

/// Memory that starts as garbage, between red zones. A stray write spoils a red zone; under
/// AddressSanitizer a stray read is caught too, and a far one meets a guard page.
class Region {
 public:
  explicit Region(std::size_t bytes);
  Region(const Region&) = delete;
  Region& operator=(const Region&) = delete;
  ~Region();

  unsigned char* data() const { return data_; }
  std::size_t size() const { return size_; }
  bool holds(const void* first, std::size_t bytes) const;
  bool red_zones_are_intact() const;
  void fill_with_garbage();
  /// Device memory is shut while the host runs, so that touching it there crashes.
  void set_open(bool open);

 private:
  unsigned char* mapping_;
  std::size_t mapped_;
  unsigned char* data_;
  std::size_t size_;
};

}  // namespace emu
