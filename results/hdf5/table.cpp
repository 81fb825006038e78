#include "results/hdf5/table.hpp"

#include "core/base/text.hpp"

namespace shakedown::hdf5 {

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
  }
  return entry->second;
}

std::vector<std::string> read_strings(hid_t file) {
  const List list = List::open(file, "strings", text_type());
  std::vector<char*> pointers(list.size());
  list.read(pointers.data(), 0, pointers.size());
  std::vector<std::string> strings;
  for (char* const pointer : pointers) {
    strings.emplace_back(pointer != nullptr ? pointer : "");
    H5free_memory(pointer);
  }
  return strings;
}

}  // namespace shakedown::hdf5
