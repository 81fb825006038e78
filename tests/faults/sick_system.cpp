// Preloaded, this makes the system misbehave in the way that SHAKEDOWN_SICK names.
#include <dlfcn.h>
#include <sys/types.h>

#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <string_view>

namespace {

bool has(std::string_view illness) {
  const char* chosen = std::getenv("SHAKEDOWN_SICK");
  return chosen != nullptr && chosen == illness;
}

template <typename Function>
Function* real(const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

}  // namespace

/// no_locks: as on NFS without its lock daemon.
extern "C" int flock(int descriptor, int operation) {
  if (!has("no_locks")) return real<int(int, int)>("flock")(descriptor, operation);
  errno = ENOLCK;
  return -1;
}

/// unkillable: as a process stuck in a driver.
extern "C" int kill(pid_t process, int signal) noexcept {
  return has("unkillable") && signal == SIGKILL ? 0
                                                : real<int(pid_t, int)>("kill")(process, signal);
}
