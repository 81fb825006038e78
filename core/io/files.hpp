#pragma once

#include <functional>
#include <string>
#include <utility>

namespace shakedown {

/// A file descriptor that is closed with its owner.
class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  int number() const { return number_; }
  explicit operator bool() const { return number_ >= 0; }

 private:
  int number_;
};

bool file_exists(const std::string& path);

/// Whether two paths lead to one file, which need not exist yet.
bool is_same_file(const std::string& first, const std::string& second);

/// Throws UsageError unless a file can be made at `path`, or, with `force`, replaced.
void check_output(const std::string& path, bool force);

/// Has `write` make a file beside `path`, syncs it, and renames it. Whatever goes wrong, `path` is
/// either what it was or whole.
void write_whole(const std::string& path, const std::function<void(const std::string&)>& write);

/// Makes the files in the folder of `path` survive a power cut, where the file system can.
void sync_folder_of(const std::string& path);

}  // namespace shakedown
