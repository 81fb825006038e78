#include "results/hdf5/handle.hpp"

#include <algorithm>
#include <memory>

namespace shakedown::hdf5 {
namespace {

constexpr Count chunk_bytes = 256 * kibibyte;

Handle file_access() {
  // HDF5's own clean-up at exit crashes on a file that a full disk kept it from closing.
  H5dont_atexit();
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
  Handle access(H5Pcreate(H5P_FILE_ACCESS));
  check(H5Pset_file_locking(access, false, true));
  return access;
}

Handle space_of(hsize_t size) { return Handle(H5Screate_simple(1, &size, nullptr)); }

void write_attribute(hid_t object, const char* name, hid_t type, hid_t space, const void* data) {
  const Handle attribute(H5Acreate2(object, name, type, space, H5P_DEFAULT, H5P_DEFAULT));
  check(H5Awrite(attribute, type, data));
}

bool read_attribute(hid_t object, const char* name, hid_t type, void* data) {
  if (H5Aexists(object, name) <= 0) return false;
  const Handle attribute(H5Aopen(object, name, H5P_DEFAULT));
  return H5Sget_simple_extent_npoints(Handle(H5Aget_space(attribute))) == 1 &&
         H5Aread(attribute, type, data) >= 0;
}

}  // namespace

hid_t check(hid_t result) {
  if (result >= 0) return result;
  std::string cause = "HDF5 failed";
  const auto keep_innermost = [](unsigned depth, const H5E_error2_t* error, void* text) {
    if (depth == 0 && error->desc != nullptr) *static_cast<std::string*>(text) = error->desc;
    return herr_t{0};
  };
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, keep_innermost, &cause);
  // The system's reason is buried in a list of addresses and offsets.
  constexpr std::string_view lead = "error message = '";
  if (const Count at = cause.find(lead); at != std::string::npos) {
    cause.erase(0, at + lead.size());
    cause.resize(std::min(cause.find('\''), cause.size()));
  }
  throw Failure(cause);
}

Handle::~Handle() {
  if (id_ >= 0) H5Idec_ref(id_);
}

void Handle::close() { check(H5Idec_ref(std::exchange(id_, H5I_INVALID_HID))); }

Handle create_file(const std::string& path) {
  const Handle access = file_access();
  // From 1.10 the format has checksums on its own structures; any newer would shut out old tools.
  check(H5Pset_libver_bounds(access, H5F_LIBVER_V110, H5F_LIBVER_V110));
  return Handle(H5Fcreate(path.c_str(), H5F_ACC_EXCL, H5P_DEFAULT, access));
}

Handle open_file(const std::string& path) {
  const Handle access = file_access();
  return Handle(H5Fopen(path.c_str(), H5F_ACC_RDONLY, access));
}

Handle text_type() {
  Handle type(H5Tcopy(H5T_C_S1));
  check(H5Tset_size(type, H5T_VARIABLE));
  check(H5Tset_cset(type, H5T_CSET_UTF8));
  return type;
}

void set_attribute(hid_t object, const char* name, const std::vector<std::string>& texts) {
  std::vector<const char*> pointers(texts.size());
  std::ranges::transform(texts, pointers.begin(), &std::string::c_str);
  write_attribute(object, name, text_type(), space_of(texts.size()), pointers.data());
}

void set_attribute(hid_t object, const char* name, const std::string& text) {
  const char* const pointer = text.c_str();
  write_attribute(object, name, text_type(), Handle(H5Screate(H5S_SCALAR)), &pointer);
}

void set_attribute(hid_t object, const char* name, int number) {
  write_attribute(object, name, H5T_NATIVE_INT, Handle(H5Screate(H5S_SCALAR)), &number);
}

std::optional<std::string> text_attribute(hid_t object, const char* name) {
  char* text = nullptr;
  if (!read_attribute(object, name, text_type(), &text) || text == nullptr) return std::nullopt;
  const std::unique_ptr<char, herr_t (*)(void*)> owned(text, H5free_memory);
  return text;
}

std::optional<int> number_attribute(hid_t object, const char* name) {
  int number = 0;
  if (!read_attribute(object, name, H5T_NATIVE_INT, &number)) return std::nullopt;
  return number;
}

List::List(Handle dataset, Handle type) : dataset_(std::move(dataset)), type_(std::move(type)) {
  const Handle space(H5Dget_space(dataset_));
  if (H5Sget_simple_extent_ndims(space) != 1) throw Failure("a table is not one-dimensional");
  size_ = check(H5Sget_simple_extent_npoints(space));
}

List List::create(hid_t file, const char* name, Handle type) {
  const hsize_t empty = 0;
  const hsize_t unlimited = H5S_UNLIMITED;
  const hsize_t chunk = chunk_bytes / H5Tget_size(type);
  const Handle layout(H5Pcreate(H5P_DATASET_CREATE));
  check(H5Pset_chunk(layout, 1, &chunk));
  check(H5Pset_shuffle(layout));
  check(H5Pset_deflate(layout, 1));  // which carries a checksum
  const Handle space(H5Screate_simple(1, &empty, &unlimited));
  Handle dataset(H5Dcreate2(file, name, type, space, H5P_DEFAULT, layout, H5P_DEFAULT));
  return {std::move(dataset), std::move(type)};
}

List List::open(hid_t file, const char* name, Handle type) {
  List list(Handle(H5Dopen2(file, name, H5P_DEFAULT)), std::move(type));
  // HDF5 would make up, without end, the elements that a dataset claims and does not hold.
  constexpr Count best_compression = 1100;
  if (list.size() / best_compression > H5Dget_storage_size(list.dataset())) {
    throw Failure(std::string("/") + name + " claims more than it holds");
  }
  return list;
}

Handle List::select(Count first, Count count) const {
  Handle space(H5Dget_space(dataset_));
  const hsize_t start = first;
  const hsize_t length = count;
  check(H5Sselect_hyperslab(space, H5S_SELECT_SET, &start, nullptr, &length, nullptr));
  return space;
}

void List::append(const void* elements, Count count) {
  if (count == 0) return;
  const hsize_t grown = size_ + count;
  check(H5Dset_extent(dataset_, &grown));
  check(H5Dwrite(dataset_, type_, space_of(count), select(size_, count), H5P_DEFAULT, elements));
  size_ = grown;
}

void List::read(void* elements, Count first, Count count) const {
  if (first > size_ || count > size_ - first) throw Failure("a row refers past the end of a table");
  if (count == 0) return;
  check(H5Dread(dataset_, type_, space_of(count), select(first, count), H5P_DEFAULT, elements));
}

}  // namespace shakedown::hdf5
