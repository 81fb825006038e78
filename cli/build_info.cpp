#include "cli/build_info.hpp"

namespace shakedown::cli {

std::string commit() {
  return
#include "commit.inc"
      ;
}

std::map<std::string, std::string_view> builtin_suites() {
  return {
#include "suites.inc"
  };
}

}  // namespace shakedown::cli
