#include "results/hdf5/table.hpp"

#include <zlib.h>

#include "core/base/text.hpp"

namespace shakedown::hdf5 {
namespace {

/// Of the text and the zero that ends it.
std::uint32_t add_to_checksum(std::uint32_t checksum, const std::string& text) {
  return crc32_z(checksum, reinterpret_cast<const Bytef*>(text.c_str()), text.size() + 1);
}

}  // namespace

StringWriter::StringWriter(hid_t file) : list_(List::create(file, "strings", text_type())) {
  index_of("");
}

std::int32_t StringWriter::index_of(std::string_view text) {
  const auto [entry, is_new] =
      indices_.try_emplace(std::string(text), static_cast<std::int32_t>(indices_.size()));
  if (is_new) {
    const std::string valid = valid_utf8(text);
    const char* const pointer = valid.c_str();
    list_.append(&pointer, 1);
    checksum_ = add_to_checksum(checksum_, pointer);
  }
  return entry->second;
}

void StringWriter::close() {
  set_attribute(list_.dataset(), "crc32", static_cast<int>(checksum_));
  list_.close();
}

std::vector<std::string> read_strings(hid_t file) {
  const List list = List::open(file, "strings", text_type());
  std::vector<char*> pointers(list.size());
  list.read(pointers.data(), 0, pointers.size());
  std::vector<std::string> strings;
  std::uint32_t checksum = 0;
  for (char* const pointer : pointers) {
    checksum = add_to_checksum(checksum, strings.emplace_back(pointer != nullptr ? pointer : ""));
    H5free_memory(pointer);
  }
  const std::optional<int> stored = number_attribute(list.dataset(), "crc32");
  if (stored && *stored != static_cast<int>(checksum)) throw Failure("/strings fails its checksum");
  return strings;
}

}  // namespace shakedown::hdf5
