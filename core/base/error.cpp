#include "core/base/error.hpp"

#include <cerrno>
#include <system_error>

namespace shakedown {

std::string system_message() { return std::generic_category().message(errno); }

}  // namespace shakedown
