#include "results/text_file.hpp"

#include <ftw.h>
#include <sys/stat.h>

#include <cerrno>
#include <fstream>

#include "core/base/error.hpp"
#include "core/io/files.hpp"

namespace shakedown {

void write_text(const std::string& path, const std::string& text) {
  write_whole(path, [&](const std::string& partial) {
    std::ofstream file(partial, std::ios::binary);
    file << text;
    file.close();
    if (!file) throw Error(system_message());
  });
}

void make_folder(const std::string& path) {
  for (std::size_t end = 0; end != std::string::npos;) {
    end = path.find('/', end + 1);
    const std::string part = path.substr(0, end);
    struct stat found{};
    if (stat(part.c_str(), &found) == 0) {
      if (!S_ISDIR(found.st_mode)) throw InputError(part, "is not a folder");
    } else if (mkdir(part.c_str(), 0777) != 0 && errno != EEXIST) {
      throw InputError(part, "cannot be made: " + system_message());
    }
  }
}

void remove_whole(const std::string& path) {
  constexpr int open_folders = 16;
  const auto remove_one = [](const char* name, const struct stat*, int, FTW*) {
    std::remove(name);
    return 0;
  };
  nftw(path.c_str(), remove_one, open_folders, FTW_DEPTH | FTW_PHYS);
}

}  // namespace shakedown
