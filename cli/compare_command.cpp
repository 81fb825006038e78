#include <unistd.h>

#include <iostream>

#include "cli/command.hpp"
#include "results/compare/output.hpp"
#include "results/rules/units.hpp"
#include "results/summary.hpp"

namespace shakedown::cli {
namespace {

int compare_by_backend(const Arguments& arguments, bool as_json) {
  if (arguments.has("--least-effect")) throw UsageError("--least-effect does not go with --by");
  const Fleet fleet = read_fleet(arguments.all("results"));
  const BackendRatios ratios = compare_backends(fleet);
  std::cout << (as_json ? ratios_json(ratios) : ratios_text(ratios));
  return ratios.ratios.empty() ? exit_incomplete : exit_passed;
}

int compare_results(const Arguments& arguments) {
  const bool as_json = arguments.value("--format") == "json";
  if (arguments.has("--by")) return compare_by_backend(arguments, as_json);
  const double least_effect =
      parse_share(arguments.value("--least-effect", "5%"), "--least-effect");
  std::vector<std::string> paths = arguments.all("results");
  if (paths.size() < 2)
    throw UsageError("name one old run or more, and then the new one; or use --by backend");
  const Fleet now = read_fleet({paths.back()});
  paths.pop_back();
  std::vector<Fleet> old;
  old.reserve(paths.size());
  for (const std::string& path : paths) old.push_back(read_fleet({path}));

  const Comparison comparison = compare(old, now, least_effect);
  std::cout << (as_json
                    ? comparison_json(comparison, now)
                    : comparison_text(comparison, now, Painter(reaches_terminal(STDOUT_FILENO))));
  if (comparison.ruling() == Ruling::inconclusive) return exit_incomplete;
  return comparison.ruling() == Ruling::pass ? exit_passed : exit_failed;
}

}  // namespace

Command compare_command() {
  return {"compare",
          "Say what changed beyond noise since older runs, or set back ends side by side",
          {{.names = "results",
            .value_name = "OLD.h5... NEW.h5",
            .help = "The last is the new run; more old ones tell the noise better",
            .kind = Option::Kind::repeated,
            .required = true},
           {"--by",
            "backend",
            "Gives the ratios of back ends at equal sizes, over all the files",
            Option::Kind::value,
            {"backend"}},
           {"--format", "table|json", "(default: table)", Option::Kind::value, {"table", "json"}},
           {"--least-effect", "PERCENT", "No smaller change counts (default: 5%)"}},
          compare_results};
}

}  // namespace shakedown::cli
