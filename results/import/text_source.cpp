#include "results/import/text_source.hpp"

#include <zlib.h>

#include <algorithm>
#include <utility>

#include "core/base/text.hpp"
#include "core/io/line_reader.hpp"

namespace shakedown::importing {
namespace {

constexpr Count block_bytes = 64 * kibibyte;
/// A node that dies can leave zeros at the end of its log, so only the start must have none.
constexpr Count bytes_without_zero = 64;

void append_utf8(char32_t code, std::string& text) {
  if (code < 0x80) return text.push_back(static_cast<char>(code));
  unsigned following = code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  text.push_back(static_cast<char>(0xFF80U >> following | code >> 6 * following));
  while (following-- > 0)
    text.push_back(static_cast<char>(0x80U | (code >> 6 * following & 0x3FU)));
}

}  // namespace

TextSource::TextSource(std::string path) : path_(std::move(path)), file_(nullptr, gzclose) {
  if (check_readable(path_) == 0) throw InputError(path_, "is empty");
  file_.reset(gzopen(path_.c_str(), "rbe"));
  if (!file_) throw InputError(path_, system_message());
  const std::string start = read_bytes();
  if (start.starts_with("\x89HDF"))
    throw InputError(path_, "is HDF5; files of results are joined by `shakedown merge`");
  if (start.starts_with("PK\x03\x04") || start.starts_with("\xD0\xCF\x11\xE0"))
    throw InputError(path_, "is a workbook or an archive; save the sheet as CSV");
  if (start.starts_with("\xFF\xFE")) encoding_ = Encoding::utf16_little;
  if (start.starts_with("\xFE\xFF")) encoding_ = Encoding::utf16_big;
  append(start);
  if (text_.starts_with(byte_order_mark)) taken_ = byte_order_mark.size();
  if (text_.find('\0') < bytes_without_zero)
    throw InputError(path_, 1, "this is not text; save it in UTF-8");
}

std::string TextSource::read_bytes() {
  std::string bytes(block_bytes, '\0');
  const int got = gzread(file_.get(), bytes.data(), block_bytes);
  int code = Z_OK;
  gzerror(file_.get(), &code);
  if (code == Z_ERRNO) throw InputError(path_, "cannot be read: " + system_message());
  if (got < 0 || code != Z_OK)
    throw InputError(path_, line_ + 1, "the gzip data is damaged or cut short");
  bytes.resize(got);
  return bytes;
}

void TextSource::append(std::string_view bytes) {
  if (encoding_ == Encoding::utf8) {
    text_ += bytes;
    return;
  }
  if (bytes.size() % 2 != 0) throw InputError(path_, "its UTF-16 is cut short");
  const Count high = encoding_ == Encoding::utf16_big ? 0 : 1;
  const auto byte = [&](Count at) -> char32_t { return static_cast<unsigned char>(bytes[at]); };
  for (Count at = 0; at < bytes.size(); at += 2) {
    const char32_t unit = byte(at + high) << 8U | byte(at + 1 - high);
    const char32_t before = std::exchange(high_surrogate_, 0);
    if ((unit & 0xFC00U) == 0xD800) {
      high_surrogate_ = unit;
    } else if ((unit & 0xFC00U) == 0xDC00 && before != 0) {
      append_utf8(0x10000 + ((before & 0x3FFU) << 10U | (unit & 0x3FFU)), text_);
    } else {
      append_utf8(unit, text_);
    }
  }
}

bool TextSource::refill() {
  text_.erase(0, std::exchange(taken_, 0));
  const std::string bytes = read_bytes();
  append(bytes);
  return !bytes.empty();
}

std::string_view TextSource::next_line() {
  const auto is_ending = [](char letter) { return letter == '\n' || letter == '\r'; };
  const auto unread = [&] { return std::string_view(text_).substr(taken_); };
  Count length = 0;
  do {
    const std::string_view rest = unread();
    length = std::find_if(rest.begin() + length, rest.end(), is_ending) - rest.begin();
    if (length > longest_line)
      throw InputError(path_, line_ + 1, "the line is longer than " + format_bytes(longest_line));
  } while (length + 1 >= unread().size() && refill());  // a CR needs the byte after it
  length += unread().substr(length).starts_with("\r\n") ? 2 : 1;
  const std::string_view line = unread().substr(0, length);
  taken_ += line.size();
  line_ += line.empty() ? 0 : 1;
  return line;
}

std::string_view TextSource::next_block() {
  if (taken_ == text_.size()) refill();
  return std::string_view(text_).substr(std::exchange(taken_, text_.size()));
}

}  // namespace shakedown::importing
