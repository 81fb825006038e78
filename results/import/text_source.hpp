#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "core/base/count.hpp"
#include "core/base/error.hpp"

struct gzFile_s;

namespace shakedown::importing {

inline constexpr Count longest_line = mebibyte;
inline constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";

/// The text of a file in UTF-8 or UTF-16, plain or gzipped, in constant memory. Unlike LineReader
/// it keeps each line's ending, which inside quotes is data. Every failure is an InputError.
class TextSource {
 public:
  explicit TextSource(std::string path);

  /// With its LF, CRLF or CR if it has one. Valid until the next call; empty at the end.
  std::string_view next_line();
  /// Whatever comes next, regardless of lines; empty at the end.
  std::string_view next_block();

  const std::string& path() const { return path_; }
  /// Of the line last given, from 1.
  Count line_number() const { return line_; }

 private:
  enum class Encoding { utf8, utf16_little, utf16_big };

  std::string read_bytes();
  void append(std::string_view bytes);
  bool refill();

  std::string path_;
  std::unique_ptr<gzFile_s, int (*)(gzFile_s*)> file_;
  Encoding encoding_ = Encoding::utf8;
  char32_t high_surrogate_ = 0;
  std::string text_;
  Count taken_ = 0;
  Count line_ = 0;
};

}  // namespace shakedown::importing
