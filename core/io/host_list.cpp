#include "core/io/host_list.hpp"

#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>
#include <charconv>

#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "core/io/fields.hpp"

namespace shakedown {
namespace {

constexpr std::string_view digits = "0123456789";
constexpr std::string_view separators = ", \t\r\n";
constexpr Count most_digits = 18;
constexpr Count longest_name = 255;

struct Range {
  Count first;
  Count last;
  Count width;
};

/// Text, and the ranges in the brackets that follow it, if any do.
struct Piece {
  std::string_view text;
  std::vector<Range> ranges;
};

std::optional<Count> number_of(std::string_view text) {
  if (text.empty() || text.size() > most_digits ||
      text.find_first_not_of(digits) != std::string_view::npos) {
    return std::nullopt;
  }
  Count number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

class ListParser {
 public:
  explicit ListParser(std::string_view list) : list_(list), rest_(list) {}

  /// All of it is parsed and counted before any name is made.
  std::vector<std::vector<Piece>> entries() {
    std::vector<std::vector<Piece>> all;
    double hosts = 0;
    while (!rest_.empty()) {
      if (separators.find(rest_.front()) != std::string_view::npos) {
        rest_.remove_prefix(1);
        continue;
      }
      double product = 1;
      Count length = 0;
      for (const Piece& piece : all.emplace_back(entry())) {
        double choices = 0;
        for (const Range& range : piece.ranges)
          choices += static_cast<double>(range.last - range.first + 1);
        product *= std::max(1.0, choices);
        length += piece.text.size() + (piece.ranges.empty() ? 0 : piece.ranges.back().width);
      }
      hosts += product;
      if (length > longest_name) fail(fmt::format("a name has over {} letters", longest_name));
      if (hosts > most_hosts) fail(fmt::format("it names over {} hosts", most_hosts));
    }
    return all;
  }

 private:
  [[noreturn]] void fail(const std::string& cause) const {
    throw UsageError(fmt::format("host list {}: {}", quote_field(list_), cause));
  }

  std::string_view take_until(std::string_view stops) {
    const std::string_view taken = rest_.substr(0, rest_.find_first_of(stops));
    rest_.remove_prefix(taken.size());
    return taken;
  }

  std::vector<Piece> entry() {
    const std::string stops = std::string(separators) + "[]";
    std::vector<Piece> pieces;
    while (true) {
      Piece& piece = pieces.emplace_back(Piece{take_until(stops)});
      if (rest_.starts_with(']')) fail("a ] has no [");
      if (!rest_.starts_with('[')) return pieces;
      rest_.remove_prefix(1);
      const std::string_view inside = take_until("]");
      if (rest_.empty()) fail("a [ has no ]");
      rest_.remove_prefix(1);
      for (const std::string& text : split(inside, ',')) piece.ranges.push_back(range(text));
      if (piece.ranges.empty()) fail("the brackets are empty");
    }
  }

  Range range(std::string_view text) const {
    const Count dash = text.find('-');
    const std::string_view low = text.substr(0, dash);
    const std::optional<Count> first = number_of(low);
    const std::optional<Count> last =
        dash == std::string_view::npos ? first : number_of(text.substr(dash + 1));
    if (!first || !last) fail(quote_field(text) + " is not a number or a range such as 01-16");
    if (*last < *first) fail(quote_field(text) + " runs backwards");
    return {*first, *last, low.size()};
  }

  std::string_view list_;
  std::string_view rest_;
};

std::vector<std::string> names_of(const std::vector<Piece>& pieces) {
  std::vector<std::string> names(1);
  for (const Piece& piece : pieces) {
    for (std::string& name : names) name += piece.text;
    if (piece.ranges.empty()) continue;
    std::vector<std::string> longer;
    for (const std::string& name : names) {
      for (const Range& range : piece.ranges) {
        for (Count number = range.first; number <= range.last; ++number)
          longer.push_back(fmt::format("{}{:0{}}", name, number, range.width));
      }
    }
    names = std::move(longer);
  }
  return names;
}

/// What comes before the digits at the end of a name.
std::string_view stem_of(std::string_view name) {
  return name.substr(0, name.find_last_not_of(digits) + 1);
}

/// An IP address has no short form.
std::string short_name(const std::string& name) {
  const bool is_address = name.find_first_not_of("0123456789.*?") == std::string::npos;
  return is_address ? name : name.substr(0, name.find('.'));
}

}  // namespace

std::vector<std::string> expand_hosts(std::string_view list) {
  std::vector<std::string> hosts;
  for (const std::vector<Piece>& entry : ListParser(list).entries())
    std::ranges::move(names_of(entry), std::back_inserter(hosts));
  return hosts;
}

bool is_naturally_before(std::string_view first, std::string_view second) {
  const auto take = [](std::string_view& text) {
    const Count length = std::min(text.find_first_not_of(digits), text.size());
    std::string_view token = text.substr(0, std::max<Count>(length, 1));
    text.remove_prefix(token.size());
    if (length == 0) return std::tuple(token.front(), Count{0}, token);
    token.remove_prefix(std::min(token.find_first_not_of('0'), token.size()));
    return std::tuple('0', token.size(), token);
  };
  std::string_view left = first;
  std::string_view right = second;
  while (!left.empty() && !right.empty()) {
    const auto one = take(left);
    const auto other = take(right);
    if (one != other) return one < other;
  }
  return left.empty() && right.empty() ? first < second : left.empty();
}

std::string compress_hosts(std::vector<std::string> hosts) {
  std::ranges::sort(hosts, is_naturally_before);
  hosts.erase(std::unique(hosts.begin(), hosts.end()), hosts.end());
  const auto suffix = [&](Count i) {
    return std::string_view(hosts[i]).substr(stem_of(hosts[i]).size());
  };
  std::vector<std::string> entries;
  for (Count next = 0; next < hosts.size();) {
    const Count start = next;
    const std::string_view stem = stem_of(hosts[start]);
    std::vector<std::string> ranges;
    while (next < hosts.size() && stem_of(hosts[next]) == stem && number_of(suffix(next))) {
      const std::string_view low = suffix(next++);
      Count last = *number_of(low);
      while (next < hosts.size() && last + 1 < 1'000'000'000'000'000'000U &&
             hosts[next] == fmt::format("{}{:0{}}", stem, last + 1, low.size())) {
        ++next;
        ++last;
      }
      const std::string_view high = suffix(next - 1);
      ranges.push_back(high == low ? std::string(low) : fmt::format("{}-{}", low, high));
    }
    next = std::max(next, start + 1);
    entries.push_back(next == start + 1 ? hosts[start]
                                        : fmt::format("{}[{}]", stem, join(ranges, ",")));
  }
  return join(entries, ",");
}

HostPattern::HostPattern(std::string_view list) {
  for (std::string& name : expand_hosts(lower_case(list))) {
    if (name.find_first_of("*?") != std::string::npos) {
      globs_.push_back(std::move(name));
      continue;
    }
    if (short_name(name) != name) short_names_.push_back(short_name(name));
    names_.push_back(std::move(name));
  }
  if (names_.empty() && globs_.empty()) throw UsageError("the host list is empty");
  std::ranges::sort(names_);
  std::ranges::sort(short_names_);
}

bool HostPattern::matches(std::string_view host) const {
  const std::string full = lower_case(host);
  const std::string brief = short_name(full);
  if (std::ranges::binary_search(names_, full) || std::ranges::binary_search(names_, brief) ||
      std::ranges::binary_search(short_names_, full)) {
    return true;
  }
  const auto fits = [](const std::string& glob, const std::string& name) {
    return fnmatch(glob.c_str(), name.c_str(), FNM_NOESCAPE) == 0;
  };
  return std::ranges::any_of(globs_, [&](const std::string& glob) {
    // "*.a.org" says nothing of a host whose domain is not known.
    const bool names_a_host = short_name(glob).find_first_not_of("*?") != std::string::npos;
    return fits(glob, full) || fits(glob, brief) ||
           (names_a_host && fits(short_name(glob), full) && full == brief);
  });
}

}  // namespace shakedown
