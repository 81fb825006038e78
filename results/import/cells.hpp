#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "results/records.hpp"

// What people write in the cells of a table.
namespace shakedown::importing {

/// Trims no-break spaces too.
std::string_view strip(std::string_view text);

/// Our names in any case, and PASS, FAIL and the like.
std::optional<Status> status_named(std::string_view cell);

/// Blank, N/A, a dash, or a spreadsheet's error such as #DIV/0!.
bool is_placeholder(std::string_view cell);

/// "3", "3.0" or "GPU 3"; -1 is allowed.
std::optional<int> parse_index(std::string_view cell);

/// With a micro sign spelled u.
std::string plain_unit(std::string_view unit);

/// Higher for a rate, and lower for a time.
std::optional<Better> better_of_unit(std::string_view unit);

/// Numbers with a decimal point or comma, and perhaps with their thousands marked.
class NumberReader {
 public:
  /// With a mark of 0, what 1,234 means must be learned from other numbers.
  explicit NumberReader(char decimal_mark);

  void learn(std::string_view cell);
  /// Nothing if it is no number. Throws UsageError, with the cause alone, if it could be two.
  std::optional<double> read(std::string_view cell) const;
  static bool is_number(std::string_view cell);

 private:
  struct Usage {
    bool as_decimal = false;
    bool for_thousands = false;
  };

  char decimal_mark_;
  Usage point_, comma_;
};

}  // namespace shakedown::importing
