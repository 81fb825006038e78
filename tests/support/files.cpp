#include "tests/support/files.hpp"

#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "core/base/error.hpp"

namespace shakedown::testing {

namespace fs = std::filesystem;

ScratchFolder::ScratchFolder() : root_(fs::temp_directory_path() / "shakedown-test-XXXXXX") {
  if (mkdtemp(root_.data()) == nullptr) throw Error(root_ + ": " + system_message());
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  fs::remove_all(root_, ignored);
}

std::string ScratchFolder::write(const std::string& name, std::string_view bytes) const {
  fs::create_directories(fs::path(path(name)).parent_path());
  std::ofstream(path(name), std::ios::binary) << bytes;
  return path(name);
}

std::string public_data(const std::string& name) {
  const char* root = std::getenv("SHAKEDOWN_TEST_DATA");
  if (root == nullptr || !fs::exists(fs::path(root) / name)) return "";
  return fs::path(root) / name;
}

}  // namespace shakedown::testing
