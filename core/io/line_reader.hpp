#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/count.hpp"
#include "core/base/error.hpp"

struct gzFile_s;

namespace shakedown {

/// Throws InputError unless `path` is a regular file that can be read. Gives its size.
Count check_readable(const std::string& path);

/// "NAME@HASH", where HASH is the CRC-32 of the file's bytes.
std::string file_identity(const std::string& path);

/// The lines of a text file, plain or gzipped, in constant memory. It takes LF, CRLF and CR, and
/// drops a UTF-8 byte-order mark. Every failure is an InputError.
class LineReader {
 public:
  static constexpr Count longest_line = mebibyte;

  explicit LineReader(std::string path);

  /// Without its ending, and valid until the next call. Nothing at the end of the file.
  std::optional<std::string_view> next();

  const std::string& path() const { return path_; }
  /// Of the line last given, from 1.
  Count line_number() const { return line_; }
  /// The most text that the file can hold, for refusing a header that claims more.
  Count most_bytes() const { return most_bytes_; }
  /// An error at the line last given.
  InputError error(const std::string& cause) const;

 private:
  bool refill();

  std::string path_;
  Count most_bytes_;
  std::unique_ptr<gzFile_s, int (*)(gzFile_s*)> file_;
  std::vector<char> buffer_;
  std::string_view unread_;
  Count line_ = 0;
  bool after_carriage_return_ = false;
};

}  // namespace shakedown
