#include "results/json.hpp"

#include "core/base/text.hpp"

namespace shakedown {

std::string json_text(const Json& value, int indent) {
  return value.dump(indent, ' ', false, Json::error_handler_t::replace);
}

Json param_json(const std::string& value) {
  if (const auto whole = parse_count(value); whole && std::to_string(*whole) == value)
    return *whole;
  if (const auto real = parse_real(value)) return *real;
  return value;
}

Json params_json(const Params& params) {
  Json object = Json::object();
  for (const auto& [key, value] : params.values()) object[key] = param_json(value);
  return object;
}

}  // namespace shakedown
