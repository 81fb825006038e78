#pragma once

#include <hdf5.h>

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "core/base/count.hpp"
#include "core/base/error.hpp"

// Small handles on HDF5's C API.
namespace shakedown::hdf5 {

struct Failure : Error {
  using Error::Error;
};

/// Throws HDF5's own account of the failure if `result` is negative.
hid_t check(hid_t result);

/// Owns an identifier of any kind.
class Handle {
 public:
  explicit Handle(hid_t id) : id_(check(id)) {}
  Handle(Handle&& other) noexcept : id_(std::exchange(other.id_, H5I_INVALID_HID)) {}
  ~Handle();
  operator hid_t() const { return id_; }

  /// Closing writes what was cached, which may fail; the destructor cannot say so.
  void close();

 private:
  hid_t id_;
};

/// Neither takes a lock: many parallel file systems have none, and no file is written in place.
Handle create_file(const std::string& path);
Handle open_file(const std::string& path);

/// Variable-length UTF-8.
Handle text_type();

void set_attribute(hid_t object, const char* name, const std::vector<std::string>& texts);
void set_attribute(hid_t object, const char* name, const std::string& text);
void set_attribute(hid_t object, const char* name, int number);
/// Nothing if the attribute is absent or of another kind.
std::optional<std::string> text_attribute(hid_t object, const char* name);
std::optional<int> number_attribute(hid_t object, const char* name);

/// A one-dimensional dataset that grows: chunked and compressed.
class List {
 public:
  static List create(hid_t file, const char* name, Handle type);
  /// `type` is the layout in memory; HDF5 matches the members of a compound by name.
  static List open(hid_t file, const char* name, Handle type);

  Count size() const { return size_; }
  hid_t dataset() const { return dataset_; }
  void append(const void* elements, Count count);
  void read(void* elements, Count first, Count count) const;
  void close() { dataset_.close(); }

 private:
  List(Handle dataset, Handle type);
  Handle select(Count first, Count count) const;

  Handle dataset_;
  Handle type_;
  Count size_;
};

}  // namespace shakedown::hdf5
