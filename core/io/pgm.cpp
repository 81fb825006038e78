#include "core/io/pgm.hpp"

#include <fmt/format.h>
#include <zlib.h>

#include <charconv>

#include "core/base/text.hpp"
#include "core/io/fields.hpp"
#include "core/io/line_reader.hpp"

namespace shakedown {
namespace {

constexpr Count brightest_byte = 255;
constexpr Count brightest_white = 65535;
constexpr Count longest_word = 64;
constexpr Count longest_gap = mebibyte;

bool is_space(int byte) { return byte == ' ' || (byte >= '\t' && byte <= '\r'); }
bool separates(int byte) { return is_space(byte) || byte == ',' || byte == ';'; }
bool ends_line(int byte) { return byte == '\n' || byte == '\r' || byte == EOF; }

/// The words and bytes of a file that mixes text with binary data, which LineReader refuses.
class Scanner {
 public:
  explicit Scanner(const std::string& path) : path_(path), file_(nullptr, gzclose) {
    check_readable(path);
    file_.reset(gzopen(path.c_str(), "rbe"));
    if (!file_) throw InputError(path, system_message());
    if (peek() != EOF && unread_.starts_with("\xEF\xBB\xBF")) unread_.remove_prefix(3);
  }

  int peek() {
    return unread_.empty() && !refill() ? EOF : static_cast<unsigned char>(unread_.front());
  }

  int take() {
    const int byte = peek();
    if (byte != EOF) unread_.remove_prefix(1);
    return byte;
  }

  /// After any blanks and comments; empty at the end of the file.
  const std::string& word() {
    gap_ = 0;
    for (skip_comment(); separates(peek()); skip_comment()) skip_text();
    word_.clear();
    if (peek() != EOF) word_line_ = line_;
    while (peek() != EOF && peek() != '#' && !separates(peek()) && word_.size() < longest_word) {
      word_ += static_cast<char>(take());
    }
    return word_;
  }

  /// Passes the one blank that ends a header. CR LF is one, unless lines have ended in CR alone.
  void begin_binary() {
    skip_comment();
    const int last = take();
    if (last == '\r' && peek() == '\n' && !has_lone_return_) take();
    may_be_shifted_ = !ends_line(last) && is_space(peek());
    has_lines_ = false;
  }

  /// Passes the blanks after binary data, in which '#' is a pixel like any other. If the header
  /// may have ended in more blanks than one, these could be the last pixels, and so they stay.
  void end_binary() {
    while (!may_be_shifted_ && is_space(peek())) skip_text();
  }

  /// An error at the last word, as long as lines mean something.
  InputError error(const std::string& cause) const {
    return has_lines_ ? InputError(path_, word_line_, cause) : InputError(path_, cause);
  }

 private:
  bool refill() {
    const int got = gzread(file_.get(), buffer_.data(), buffer_.size());
    int code = Z_OK;
    gzerror(file_.get(), &code);
    if (code == Z_ERRNO) throw InputError(path_, "cannot be read: " + system_message());
    if (got < 0 || code != Z_OK) throw InputError(path_, "the gzip data is damaged or cut short");
    unread_ = {buffer_.data(), static_cast<Count>(got)};
    return got > 0;
  }

  void skip_text() {
    if (++gap_ > longest_gap) {
      throw error("more than " + format_bytes(longest_gap) + " of blanks and comments follow");
    }
    const int byte = take();
    const bool is_lone_return = byte == '\r' && peek() != '\n';
    has_lone_return_ = has_lone_return_ || is_lone_return;
    if (byte == '\n' || is_lone_return) ++line_;
  }

  void skip_comment() {
    if (peek() != '#') return;
    while (!ends_line(peek())) skip_text();
  }

  std::string path_;
  std::unique_ptr<gzFile_s, int (*)(gzFile_s*)> file_;
  std::vector<char> buffer_ = std::vector<char>(64 * kibibyte);
  std::string_view unread_;
  std::string word_;
  Count line_ = 1;
  Count word_line_ = 1;
  Count gap_ = 0;
  bool has_lone_return_ = false;
  bool may_be_shifted_ = false;
  bool has_lines_ = true;
};

bool is_magic(std::string_view word) {
  const std::string magic = lower_case(word);
  return magic == "p2" || magic == "p5";
}

std::string why_not_pgm(std::string_view word) {
  if (word.empty()) return "the file is empty";
  constexpr std::pair<std::string_view, const char*> others[] = {
      {"P1", "a PBM bitmap"},     {"P4", "a PBM bitmap"},      {"P3", "a colour PPM image"},
      {"P7", "a PAM image"},      {"RIFF", "an AVI video"},    {"P6", "a colour PPM image"},
      {"\x89PNG", "a PNG image"}, {"\xFF\xD8", "a JPEG image"}};
  for (const auto& [start, kind] : others) {
    if (word.starts_with(start)) return fmt::format("this is {}; convert it to PGM", kind);
  }
  if (word.starts_with("\xFF\xFE") || word.starts_with("\xFE\xFF")) {
    return "this is UTF-16; save it as plain text in ASCII or UTF-8";
  }
  return "a PGM image begins with P2 or P5, not " + quote_field(word);
}

Count parse_whole(const Scanner& file, std::string_view word, const char* what, Count least,
                  Count most) {
  Count value = 0;
  const auto [rest, error] = std::from_chars(word.data(), word.data() + word.size(), value);
  if (error == std::errc{} && rest == word.data() + word.size() && value >= least &&
      value <= most) {
    return value;
  }
  if (word.empty()) throw file.error(fmt::format("the file ends before {}", what));
  throw file.error(fmt::format("{} must be a whole number from {} to {}, not {}", what, least, most,
                               quote_field(word)));
}

void read_header(Scanner& file, const ImageLimits& limits, GreyImages& images) {
  if (images.count() == limits.images) {
    throw file.error(fmt::format("another image begins, but the limit is {}", limits.images));
  }
  const auto side = [&](const char* what) {
    return parse_whole(file, file.word(), what, limits.least_side, limits.most_side);
  };
  const Count width = side("the width");
  const Count height = side("the height");
  if (images.count() > 0 && (width != images.width || height != images.height)) {
    throw file.error(fmt::format("image {} is {} x {}, but the first is {} x {}",
                                 images.count() + 1, width, height, images.width, images.height));
  }
  if (width * height > limits.pixels - images.pixels.size()) {
    throw file.error(fmt::format("image {}, of {} x {}, passes the limit of {} pixels in all",
                                 images.count() + 1, width, height, limits.pixels));
  }
  images.width = width;
  images.height = height;
  images.whites.push_back(parse_whole(file, file.word(), "the value of white", 1, brightest_white));
}

/// Memory grows with the pixels that are there, not with those that a header promises.
void read_pixels(Scanner& file, bool binary, GreyImages& images) {
  const Count size = images.width * images.height;
  const Count white = images.whites.back();
  if (binary) file.begin_binary();
  for (Count i = 0; i < size; ++i) {
    const auto cut_short = [&] {
      return file.error(fmt::format("the file ends after {} of the {} x {} pixels of image {}", i,
                                    images.width, images.height, images.count()));
    };
    Count pixel = 0;
    if (binary) {
      const int high = white > brightest_byte ? file.take() : 0;
      const int low = file.take();
      if (low == EOF) throw cut_short();
      pixel = high * (brightest_byte + 1) + low;
      if (pixel > white) {
        throw file.error(fmt::format("image {} has {} in row {}, column {}, but its white is {}",
                                     images.count(), pixel, i / images.width + 1,
                                     i % images.width + 1, white));
      }
    } else {
      const std::string& word = file.word();
      if (word.empty()) throw cut_short();
      pixel = parse_whole(file, word, "a pixel", 0, white);
    }
    images.pixels.push_back(static_cast<std::uint16_t>(pixel));
  }
}

void read_file(const std::string& path, const ImageLimits& limits, GreyImages& images) {
  Scanner file(path);
  std::string magic = file.word();
  if (!is_magic(magic)) throw file.error(why_not_pgm(magic));
  while (!magic.empty()) {
    const bool binary = magic.back() == '5';
    read_header(file, limits, images);
    read_pixels(file, binary, images);
    const auto too_long = [&] {
      return file.error(
          fmt::format("there is more after the {} x {} pixels of image {}; its header is wrong{}",
                      images.width, images.height, images.count(),
                      binary ? " or ends in extra blanks, or the file was copied as text" : ""));
    };
    if (binary) {
      file.end_binary();
      if (file.peek() != EOF && file.peek() != 'P') throw too_long();
    }
    magic = file.word();
    if (!magic.empty() && !is_magic(magic)) throw too_long();
  }
}

}  // namespace

GreyImages read_pgm(const std::vector<std::string>& paths, const ImageLimits& limits) {
  GreyImages images;
  for (const std::string& path : paths) read_file(path, limits, images);
  return images;
}

bool looks_like_pgm(const std::string& path) {
  try {
    return is_magic(Scanner(path).word());
  } catch (const InputError&) {
    return false;
  }
}

}  // namespace shakedown
