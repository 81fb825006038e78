#include "results/compare/output.hpp"
#include "results/json.hpp"

namespace shakedown {
namespace {

constexpr int comparison_version = 1;

Json text_or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

void add_case(Json& object, const Category& kind) {
  object["benchmark"] = text_or_null(kind.benchmark);
  object["params"] = params_json(Params::decode(kind.params));
  object["metric"] = text_or_null(kind.metric);
  object["unit"] = kind.unit;
  object["link"] = text_or_null(kind.link_kind);
}

void add_model(Json& object, const Category& kind, const std::string& prefix = "") {
  object[prefix + "backend"] = kind.backend;
  object[prefix + "device_name"] = kind.model;
}

Json changes_json(const std::vector<Change>& changes, const Fleet& now) {
  Json all = Json::array();
  for (const Change& one : changes) {
    Json& object = all.emplace_back();
    const auto add_spot = [&](const std::string& prefix, Spot at) {
      object[prefix + "host"] = text_or_null(now.name_of_host(at.host));
      object[prefix + "device"] = at.device < 0 ? Json() : Json(at.device);
    };
    object["subject"] = name_of(one.subject);
    add_spot("", one.at);
    add_spot("peer_", one.peer);
    add_model(object, one.kind);
    add_case(object, one.kind);
    object["status"] = name_of(one.status);
    object["message"] = one.message;
    object["old"] = one.old_value;
    object["new"] = one.new_value;
    object["change"] = one.new_value / one.old_value - 1;
    object["noise"] = one.noise;
  }
  return all;
}

Json absences_json(const std::vector<Absence>& absences) {
  Json all = Json::array();
  for (const Absence& one : absences) {
    Json& object = all.emplace_back();
    add_model(object, one.kind);
    add_case(object, one.kind);
    object["places"] = one.places;
    object["reason"] = one.reason;
    object["blocks_pass"] = one.blocks_pass;
  }
  return all;
}

}  // namespace

std::string comparison_json(const Comparison& comparison, const Fleet& now) {
  Json root;
  root["format_version"] = comparison_version;
  root["verdict"] = name_of(comparison.ruling());
  root["old_files"] = comparison.old_files;
  root["metrics"] = comparison.metrics;
  root["differences"] = Json::array();
  for (const Difference& one : comparison.differences) {
    Json& object = root["differences"].emplace_back();
    object["name"] = one.name;
    object["old"] = text_or_null(one.old_value);
    object["new"] = text_or_null(one.new_value);
    object["hosts"] = one.hosts;
  }
  root["regressions"] = changes_json(comparison.regressions, now);
  root["improvements"] = changes_json(comparison.improvements, now);
  root["still_failing"] = changes_json(comparison.still_failing, now);
  root["gone"] = absences_json(comparison.gone);
  root["added"] = absences_json(comparison.added);
  return json_text(root, 2) + "\n";
}

std::string ratios_json(const BackendRatios& ratios) {
  Json root;
  root["format_version"] = comparison_version;
  root["ratios"] = Json::array();
  for (const auto& [one, reference, speedup] : ratios.ratios) {
    Json& object = root["ratios"].emplace_back();
    add_case(object, *one.kind);
    add_model(object, *one.kind);
    object["value"] = one.value;
    add_model(object, *reference.kind, "reference_");
    object["reference_value"] = reference.value;
    object["speedup"] = speedup;
  }
  root["means"] = Json::array();
  for (const MeanRatio& mean : ratios.means) {
    Json& object = root["means"].emplace_back();
    add_model(object, *mean.one);
    add_model(object, *mean.reference, "reference_");
    object["metrics"] = mean.cases;
    object["speedup"] = mean.speedup;
  }
  root["unmatched"] = ratios.unmatched;
  root["advice"] = text_or_null(ratios.advice);
  return json_text(root, 2) + "\n";
}

}  // namespace shakedown
