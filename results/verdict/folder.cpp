#include "results/verdict/folder.hpp"

#include "core/base/text.hpp"
#include "results/report/report.hpp"
#include "results/text_file.hpp"
#include "results/verdict/evidence.hpp"
#include "results/verdict/output.hpp"

namespace shakedown {

void clear_verdict_folder(const std::string& folder) {
  for (const char* name :
       {"verdict.json", "failed_hosts.txt", "report.html", "contract.csv", "evidence"})
    remove_whole(folder + "/" + name);
}

Judgement write_verdict_folder(const std::string& folder, const Criteria& criteria,
                               const std::vector<std::string>& run_options) {
  clear_verdict_folder(folder);
  const std::string results = folder + "/run.h5";
  Judgement judgement{read_fleet({results})};
  const Fleet& fleet = judgement.fleet;
  const Verdict& verdict = judgement.verdict = judge(fleet, criteria);
  // The most needed first, as the job may be about to be killed.
  write_text(folder + "/verdict.json", verdict_json(verdict, fleet));
  std::string failed;
  for (const std::string& host : verdict.hosts_that(Ruling::fail, fleet))
    failed += printable(host) + "\n";
  write_text(folder + "/failed_hosts.txt", failed);
  if (criteria.contract) write_text(folder + "/contract.csv", clauses_csv(verdict, fleet));
  write_evidence(folder + "/evidence", verdict, fleet, run_options);
  write_text(folder + "/report.html", report_html({results}, criteria));
  return judgement;
}

}  // namespace shakedown
