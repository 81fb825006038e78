#pragma once

#include <cstddef>
#include <stdexcept>
#include <string>

namespace shakedown {

/// Base of all our errors. A message says what failed, where, and what to do.
struct Error : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Bad usage or bad input: exit 2.
struct UsageError : Error {
  using Error::Error;
};

/// A fault in a user's file, as "FILE:LINE: CAUSE".
struct InputError : UsageError {
  InputError(const std::string& file, const std::string& cause) : UsageError(file + ": " + cause) {}
  InputError(const std::string& file, std::size_t line, const std::string& cause)
      : InputError(file + ":" + std::to_string(line), cause) {}
};

/// A driver call failed. The device's context may be poisoned, so the worker is replaced.
struct DeviceError : Error {
  using Error::Error;
};

struct OutOfMemory : Error {
  using Error::Error;
};

/// Verification failed.
struct WrongResult : Error {
  using Error::Error;
};

/// The case has no meaning here, or needs something that is not installed. Never a fault.
struct Skipped : Error {
  using Error::Error;
};

/// The text for the current errno.
std::string system_message();

}  // namespace shakedown
