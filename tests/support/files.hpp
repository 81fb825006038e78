#pragma once

#include <string>
#include <string_view>

namespace shakedown::testing {

/// A folder that is removed with its files when the test ends.
class ScratchFolder {
 public:
  ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder();

  std::string path(const std::string& name) const { return root_ + "/" + name; }
  /// Makes the file, and any folders above it, and gives its path.
  std::string write(const std::string& name, std::string_view bytes) const;

 private:
  std::string root_;
};

/// The path of a public file under $SHAKEDOWN_TEST_DATA; empty if it is absent.
std::string public_data(const std::string& name);

}  // namespace shakedown::testing
