#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

// JSON for a page's script. It is put together as text, since a tree of millions of values costs
// far more, and it holds no '<', so that nothing in it can end its element.
namespace shakedown::report {

struct Member {
  std::string_view name;
  std::string_view json;
};

std::string text_json(std::string_view text);
/// Null unless it is finite.
std::string number_json(double value);
std::string integers_json(const std::vector<int>& values);
std::string array_json(const std::vector<std::string>& items);
std::string object_json(std::initializer_list<Member> members);

/// Four characters for each value, with 16 significant bits; `unpack` in helpers/numbers.js reads
/// it.
std::string packed_json(const std::vector<double>& values);

std::string base64(std::string_view bytes);

}  // namespace shakedown::report
