#pragma once

#include <string>
#include <string_view>
#include <vector>

// Text for a terminal or a log.
namespace shakedown {

/// Lines of aligned columns. `alignment` has '<' or '>' for each column. Cells are made printable.
std::string format_table(const std::vector<std::vector<std::string>>& rows,
                         std::string_view alignment, std::string_view indent = "");

/// Four significant digits, without an exponent where that stays short.
std::string format_value(double value);

/// "1 rank", "4 ranks".
std::string counted(std::size_t count, std::string_view noun);

/// "n017 device 3"; "the job" if there is no host.
std::string format_place(const std::string& host, int device);

enum class Colour { red = 31, green = 32, yellow = 33 };

/// Colours text for a terminal, unless NO_COLOR is set.
class Painter {
 public:
  explicit Painter(bool on_terminal);
  std::string operator()(Colour colour, const std::string& text) const;

 private:
  bool enabled_;
};

}  // namespace shakedown
