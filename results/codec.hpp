#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "core/base/enum_names.hpp"
#include "core/base/error.hpp"

// The binary form of records in the journal, and of messages between processes. A record is any
// struct with `fields`. It is written with the number of its fields, so one that gains fields at
// its end still reads what was written before.
namespace shakedown {

static_assert(std::endian::native == std::endian::little, "the journal is little-endian");

struct DecodeError : Error {
  DecodeError() : Error("a record is damaged, or comes from a newer shakedown") {}
};

namespace codec {

template <typename T>
inline constexpr bool is_vector = false;
template <typename T>
inline constexpr bool is_vector<std::vector<T>> = true;

template <typename T>
void put(std::string& out, const T& value) {
  if constexpr (std::is_arithmetic_v<T>) {
    out.append(reinterpret_cast<const char*>(&value), sizeof value);
  } else if constexpr (std::is_enum_v<T>) {
    put(out, static_cast<std::uint8_t>(value));
  } else if constexpr (std::is_same_v<T, std::string>) {
    put(out, static_cast<std::uint32_t>(value.size()));
    out += value;
  } else if constexpr (is_vector<T>) {
    put(out, static_cast<std::uint32_t>(value.size()));
    for (const auto& element : value) put(out, element);
  } else {
    const std::size_t count_at = out.size();
    out += '\0';
    T::fields(value, [&](const char* /*name*/, const auto& field) {
      ++out[count_at];
      put(out, field);
    });
  }
}

template <typename T>
T take(std::string_view& in);

template <typename T>
T take_sequence(std::string_view& in) {
  const auto size = take<std::uint32_t>(in);
  if (size > in.size()) throw DecodeError();
  T sequence;
  if constexpr (is_vector<T>) {
    for (std::uint32_t i = 0; i < size; ++i) sequence.push_back(take<typename T::value_type>(in));
  } else {
    sequence = in.substr(0, size);
    in.remove_prefix(size);
  }
  return sequence;
}

template <typename T>
T take(std::string_view& in) {
  T value{};
  if constexpr (std::is_same_v<T, bool>) {
    value = take<std::uint8_t>(in) != 0;
  } else if constexpr (std::is_arithmetic_v<T>) {
    if (in.size() < sizeof value) throw DecodeError();
    std::memcpy(&value, in.data(), sizeof value);
    in.remove_prefix(sizeof value);
  } else if constexpr (std::is_enum_v<T>) {
    const auto number = take<std::uint8_t>(in);
    if (number >= names_of(value).size()) throw DecodeError();
    value = static_cast<T>(number);
  } else if constexpr (std::is_same_v<T, std::string> || is_vector<T>) {
    value = take_sequence<T>(in);
  } else {
    int left = take<std::uint8_t>(in);
    T::fields(value, [&]<typename Field>(const char* /*name*/, Field& field) {
      if (left-- > 0) field = take<Field>(in);
    });
    if (left > 0) throw DecodeError();
  }
  return value;
}

}  // namespace codec

template <typename T>
std::string encode(const T& value) {
  std::string bytes;
  codec::put(bytes, value);
  return bytes;
}

template <typename T>
T decode(std::string_view bytes) {
  T value = codec::take<T>(bytes);
  if (!bytes.empty()) throw DecodeError();
  return value;
}

}  // namespace shakedown
