#pragma once

#include <nlohmann/json.hpp>
#include <string>

#include "core/base/enum_names.hpp"
#include "core/benchmark/parameters.hpp"

namespace shakedown {

using Json = nlohmann::ordered_json;

/// Strict JSON whatever the value holds: NaN and infinity are null, and broken UTF-8 is replaced.
std::string json_text(const Json& value, int indent = -1);

/// A value that is written as a number in `params` is a number here too.
Json param_json(const std::string& value);
Json params_json(const Params& params);

/// An object of the record's fields. A rank or device of -1, and an absent host or link, are null.
template <typename Record>
Json record_json(const Record& record) {
  Json object = Json::object();
  Record::fields(record, [&]<typename Field>(std::string_view name, const Field& field) {
    Json& slot = object[std::string(name)];
    if constexpr (std::is_enum_v<Field>) {
      slot = name_of(field);
    } else if constexpr (std::is_same_v<Field, int>) {
      if (field >= 0) slot = field;
    } else if constexpr (std::is_same_v<Field, std::string>) {
      if (name == "params") {
        slot = params_json(Params::decode(field));
      } else if (!field.empty() || !(name.ends_with("host") || name == "link")) {
        slot = field;
      }
    } else {
      slot = field;
    }
  });
  return object;
}

}  // namespace shakedown
