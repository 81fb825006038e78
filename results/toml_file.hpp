#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/count.hpp"
#include "core/base/error.hpp"

// TOML as a plain tree, so that only toml_file.cpp pays for compiling toml++. Every failure is an
// InputError that names the file and the line.
namespace shakedown {

struct TomlValue {
  enum class Kind { table, array, text, number, boolean, date };

  Kind kind = Kind::table;
  std::string key;     ///< as it was written; an element of an array has the array's
  std::string scalar;  ///< a text, a number in its shortest form, "true" or "false"
  /// An array's elements, or a table's entries in the order of their keys.
  std::vector<TomlValue> children;
  std::shared_ptr<const std::string> file;
  Count line = 1;

  /// FILE:LINE
  std::string origin() const;
  [[noreturn]] void fail(const std::string& cause) const;
  /// Gives what `parse` makes of text(), and puts its UsageError at this line.
  auto parsed(const auto& parse) const {
    const std::string& typed = text();
    try {
      return parse(typed);
    } catch (const UsageError& error) {
      fail(error.what());
    }
  }

  /// A text or a number.
  const std::string& text() const;
  /// One of those, or a list of them that is not empty.
  std::vector<std::string> texts() const;
  bool boolean() const;
  /// Of a table.
  const std::vector<TomlValue>& entries() const;
  /// Those under [[key]].
  const std::vector<TomlValue>& tables() const;

  /// A table's entry, in whatever case it was written, or null. `name` is in lower case.
  const TomlValue* find(std::string_view name) const;
  /// The same, for one that must be there.
  const TomlValue& at(std::string_view name) const;
  /// Refuses a table with any other key, and suggests the nearest. `hint` follows that message.
  void allow_only(const std::vector<std::string>& keys, const std::string& hint = "") const;
};

/// `name` stands for the file in errors.
TomlValue parse_toml(std::string_view text, const std::string& name);

/// `what` is for the error about a file past `most_bytes`: "a suite".
TomlValue read_toml(const std::string& path, std::string_view what, Count most_bytes = mebibyte);

/// A text as a TOML string, with its quotes.
std::string toml_quoted(std::string_view text);

}  // namespace shakedown
