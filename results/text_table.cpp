#include "results/text_table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/base/environment.hpp"
#include "core/base/text.hpp"

namespace shakedown {

std::string format_table(const std::vector<std::vector<std::string>>& rows,
                         std::string_view alignment, std::string_view indent) {
  std::vector<Count> widths(alignment.size());
  for (const auto& row : rows) {
    for (Count i = 0; i < row.size(); ++i) widths.at(i) = std::max(widths.at(i), row[i].size());
  }
  std::string text;
  for (const auto& row : rows) {
    std::string line(indent);
    for (Count i = 0; i < row.size(); ++i) {
      if (widths[i] == 0) continue;
      line += alignment[i] == '<' ? fmt::format("{:<{}}  ", printable(row[i]), widths[i])
                                  : fmt::format("{:>{}}  ", printable(row[i]), widths[i]);
    }
    text += line.substr(0, line.find_last_not_of(' ') + 1) + '\n';
  }
  return text;
}

std::string format_value(double value) {
  const double size = std::abs(value);
  if (size == 0 || !std::isfinite(size)) return fmt::format("{}", value);
  if (size < 1e-3 || size >= 1e9) return fmt::format("{:.3e}", value);
  return fmt::format("{:.{}f}", value,
                     std::max(0, 3 - static_cast<int>(std::floor(std::log10(size)))));
}

std::string counted(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string format_place(const std::string& host, int device) {
  if (host.empty()) return "the job";
  return device < 0 ? printable(host) : fmt::format("{} device {}", printable(host), device);
}

Painter::Painter(bool on_terminal) {
  const Environment environment = current_environment();
  enabled_ = on_terminal && lookup(environment, "NO_COLOR").value_or("").empty() &&
             lookup(environment, "TERM") != "dumb";
}

std::string Painter::operator()(Colour colour, const std::string& text) const {
  return enabled_ ? fmt::format("\x1b[{}m{}\x1b[0m", static_cast<int>(colour), text) : text;
}

}  // namespace shakedown
