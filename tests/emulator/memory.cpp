#include "tests/emulator/memory.hpp"

#include <sanitizer/asan_interface.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstring>
#include <new>

namespace emu {
namespace {

constexpr std::size_t red_zone = 256;  // also the alignment
constexpr unsigned char red = 0xDB;
const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));

[[gnu::no_sanitize_address]] bool is_red(const unsigned char* first, const unsigned char* last) {
  unsigned char differences = 0;
  for (; first != last; ++first) differences |= *first ^ red;
  return differences == 0;
}

}  // namespace

Region::Region(std::size_t bytes) : size_(bytes) {
  const std::size_t inside = (bytes + 2 * red_zone + page - 1) / page * page;
  mapped_ = inside + 2 * page;
  void* const mapping = mmap(nullptr, mapped_, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) throw std::bad_alloc();
  mapping_ = static_cast<unsigned char*>(mapping);
  data_ = mapping_ + page + red_zone;
  set_open(true);
  std::memset(data_ - red_zone, red, red_zone);
  std::memset(data_ + size_, red, inside - red_zone - size_);
  fill_with_garbage();
  ASAN_POISON_MEMORY_REGION(data_ - red_zone, red_zone);
  ASAN_POISON_MEMORY_REGION(data_ + size_, inside - red_zone - size_);
}

Region::~Region() {
  ASAN_UNPOISON_MEMORY_REGION(mapping_, mapped_);
  munmap(mapping_, mapped_);
}

bool Region::holds(const void* first, std::size_t bytes) const {
  const auto offset =
      reinterpret_cast<std::uintptr_t>(first) - reinterpret_cast<std::uintptr_t>(data_);
  return offset <= size_ && bytes <= size_ - offset;
}

bool Region::red_zones_are_intact() const {
  return is_red(data_ - red_zone, data_) && is_red(data_ + size_, mapping_ + mapped_ - page);
}

/// 0x7F bytes are huge as any kind of number, so that using one shows.
void Region::fill_with_garbage() { std::memset(data_, 0x7F, size_); }

void Region::set_open(bool open) {
  mprotect(mapping_ + page, mapped_ - 2 * page, open ? PROT_READ | PROT_WRITE : PROT_NONE);
}

}  // namespace emu
