// An end is at fault if its links are slow whoever the partner. What is left are single links.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "results/verdict/peer_group.hpp"
#include "results/verdict/robust.hpp"
#include "results/verdict/switches.hpp"

namespace shakedown {
namespace {

/// A NIC with its rank, or a GPU among those of its node.
struct Terminal {
  enum class State { sound, suspect, settled };

  Spot at;
  std::array<std::vector<Count>, 2> links;  ///< that it sends on, and receives on
  State state = State::sound;
  Grade grade = Grade::fine;
  std::array<double, 2> behind{};  ///< on each side that is slow
  double usual = no_value;         ///< on its slower side
  std::set<Count> slow_partners;
};
using State = Terminal::State;

class LinkJudge {
 public:
  LinkJudge(const PeerGroup& group, Take take, const Fleet& fleet)
      : group_(group), take_(take), fleet_(fleet), figures_(group.figures(take)) {
    LinkGraph graph(group.standings());
    ends_ = std::move(graph.ends);
    for (const Spot at : graph.spots) terminals_.push_back({at});
    for (Count link = 0; link < ends_.size(); ++link) {
      for (Count side = 0; side < 2; ++side)
        terminals_[ends_[link][side]].links[side].push_back(link);
    }
  }

  LinkSuspicions suspects() && {
    for (Count side = 0; side < 2; ++side) grade_terminals(side);

    for (Terminal& terminal : terminals_) {
      if (terminal.state == State::suspect) blame(terminal, sides_in_words(terminal));
    }
    judge_single_links();
    for (std::vector<int>* hosts : {&found_.across_switches, &found_.unclear}) {
      std::ranges::sort(*hosts);
      hosts->erase(std::unique(hosts->begin(), hosts->end()), hosts->end());
    }
    return std::move(found_);
  }

 private:
  Better better() const { return group_.kind().better; }
  bool is_inside_nodes() const { return group_.at(0).host == group_.peer(0).host; }
  static Count partners_of(const Terminal& one) {
    return std::max(one.links[0].size(), one.links[1].size());
  }

  Figure median_of(const std::vector<Count>& links, Take take) const {
    std::vector<double> values;
    values.reserve(links.size());
    for (const Count link : links) values.push_back(group_.figure(link, take).value);
    const double middle = better_median(values, better());
    Figure figure = group_.figure(links[std::ranges::find(values, middle) - values.begin()], take);
    figure.error /= std::sqrt(links.size());
    figure.best_sample = no_value;
    figure.retests = 0;
    return figure;
  }

  void grade_terminals(Count side) {
    std::vector<Figure> firsts;
    for (const Terminal& one : terminals_) {
      if (!one.links[side].empty()) firsts.push_back(median_of(one.links[side], Take::first));
    }
    const Yardstick yardstick(firsts, group_.hosts(), better(), group_.rigour());
    if (side == 0) centre_ = yardstick.centre();
    for (Terminal& one : terminals_) {
      if (one.links[side].size() < 2) continue;
      const Figure usual = median_of(one.links[side], take_);
      const Grade grade = yardstick.grade(usual);
      if (grade == Grade::fine) continue;
      std::vector<Count> retested = one.links[side];
      std::erase_if(retested, [&](Count link) { return group_[link].last->attempt == 0; });
      if (take_ == Take::best && !retested.empty() &&
          yardstick.grade(median_of(retested, Take::best)) == Grade::fine) {
        if (one.state == State::sound) one.state = State::settled;
        continue;
      }
      one.state = State::suspect;
      one.grade = std::max(one.grade, grade);
      one.behind[side] = yardstick.shortfall(usual.value);
      if (!(worse_by(better(), usual.value, one.usual) < 0)) one.usual = usual.value;
    }
  }

  static std::string sides_in_words(const Terminal& one) {
    const auto [sending, receiving] = one.behind;
    const char* way = sending > 2 * receiving   ? "to"
                      : receiving > 2 * sending ? "from"
                                                : "to and from";
    return fmt::format(" {} its {} partners", way, partners_of(one));
  }

  void blame(Terminal& one, std::string where) {
    one.state = State::settled;
    const Count sample = one.links[one.links[0].empty() ? 1 : 0].front();
    const std::string& link = fleet_.texts[group_[sample].first->link];
    if (const Count blank = link.find(' '); blank != std::string::npos && !one.links[0].empty())
      where += ", through" + link.substr(blank);
    std::vector<double> scales;
    for (const Count own : one.links[one.links[0].empty() ? 1 : 0])
      scales.push_back(group_.scale(own));
    const double scale = better_median(std::move(scales), better());
    found_.all.push_back({one.grade,
                          is_inside_nodes() ? Subject::device : Subject::node,
                          one.at,
                          {},
                          one.usual * scale,
                          centre_ * scale,
                          std::move(where),
                          true});
  }

  struct SlowLink {
    Count link;
    Grade grade;
    double expected;
  };

  /// Of `link`, if `expected` were the yardstick's centre.
  Grade grade_against(const Yardstick& yardstick, Count link, double expected) const {
    Figure figure = figures_[link];
    const double scale = expected > 0 && yardstick.centre() > 0 ? yardstick.centre() / expected : 1;
    figure.value *= scale;
    figure.best_sample *= scale;
    figure.error *= scale;
    return yardstick.grade(figure);
  }

  std::vector<SlowLink> slow_links(const Yardstick& yardstick) {
    std::vector<SlowLink> slow;
    for (Count link = 0; link < ends_.size(); ++link) {
      const auto is_settled = [&](Count end) { return terminals_[end].state == State::settled; };
      const Grade grade = std::ranges::any_of(ends_[link], is_settled)
                              ? Grade::fine
                              : yardstick.grade(figures_[link]);
      if (grade == Grade::fine) continue;
      slow.push_back({link, grade, yardstick.centre()});
      terminals_[ends_[link][0]].slow_partners.insert(ends_[link][1]);
      terminals_[ends_[link][1]].slow_partners.insert(ends_[link][0]);
    }
    return slow;
  }

  std::pair<Count, Count> slow_degrees(Count link) const {
    const Count from = terminals_[ends_[link][0]].slow_partners.size();
    const Count to = terminals_[ends_[link][1]].slow_partners.size();
    return {std::min(from, to), std::max(from, to)};
  }

  /// Several slow links at each of its ends: a block of the matrix.
  bool is_in_a_block(Count link) const {
    const auto [fewer, more] = slow_degrees(link);
    return fewer >= 2 && more >= 3 && !group_.knows_the_wiring();
  }

  bool is_alone(Count link) const {
    return !is_inside_nodes() && partners_of(terminals_[ends_[link][0]]) == 1 &&
           partners_of(terminals_[ends_[link][1]]) == 1;
  }

  /// An end with many slow links whose partners have no others.
  void blame_hubs(const std::vector<SlowLink>& slow) {
    constexpr Count least_spokes = 3;
    std::map<Count, std::vector<const SlowLink*>> spokes;
    for (const SlowLink& one : slow) {
      if (is_in_a_block(one.link)) continue;
      for (const Count end : ends_[one.link]) spokes[end].push_back(&one);
    }
    for (const auto& [end, own] : spokes) {
      Terminal& hub = terminals_[end];
      std::set<Count> partners;
      std::vector<Count> links;
      Grade grade = Grade::fine;
      for (const SlowLink* one : own) {
        const Count other = ends_[one->link][ends_[one->link][0] == end ? 1 : 0];
        if (terminals_[other].slow_partners.size() > hub.slow_partners.size()) continue;
        partners.insert(other);
        links.push_back(one->link);
        grade = std::max(grade, one->grade);
      }
      if (partners.size() < std::max(least_spokes, partners_of(hub) / 4)) continue;
      hub.grade = grade;
      hub.usual = median_of(links, take_).value;
      blame(hub, fmt::format(" with {} of its {} partners", partners.size(), partners_of(hub)));
    }
  }

  void judge_single_links() {
    std::vector<Figure> sound;
    for (Count link = 0; link < ends_.size(); ++link) {
      const auto is_sound = [&](Count end) { return terminals_[end].state == State::sound; };
      if (std::ranges::all_of(ends_[link], is_sound))
        sound.push_back(group_.figure(link, Take::first));
    }
    const Yardstick yardstick = sound.size() < 2
                                    ? group_.yardstick()
                                    : Yardstick(sound, sound.size() / 2, better(), group_.rigour());
    const std::vector<SlowLink> slow = slow_links(yardstick);
    blame_hubs(slow);

    std::vector<double> of_blocks;
    std::vector<double> of_lone_pairs;
    for (const SlowLink& one : slow) {
      if (is_in_a_block(one.link)) of_blocks.push_back(figures_[one.link].value);
      if (is_alone(one.link)) of_lone_pairs.push_back(figures_[one.link].value);
    }
    constexpr Count least_of_a_tier = 6;  // three pairs, each way
    if (of_lone_pairs.size() < std::max(least_of_a_tier, ends_.size() / 10)) of_lone_pairs.clear();
    const auto middle = [&](const std::vector<double>& tier) {
      return tier.empty() ? no_value : better_median(tier, better());
    };
    const double block = middle(of_blocks);
    const double lone_pair = middle(of_lone_pairs);

    for (auto [link, grade, expected] : slow) {
      const auto is_settled = [&](Count end) { return terminals_[end].state == State::settled; };
      if (std::ranges::any_of(ends_[link], is_settled)) continue;
      const double tier = is_in_a_block(link) ? block : is_alone(link) ? lone_pair : no_value;
      if (!std::isnan(tier)) {
        std::vector<int>& hosts = is_alone(link) ? found_.unclear : found_.across_switches;
        hosts.insert(hosts.end(), {group_.at(link).host, group_.peer(link).host});
        expected = tier;
        grade = grade_against(yardstick, link, tier);
      }
      if (grade == Grade::fine) continue;
      found_.all.push_back({grade, Subject::link, group_.at(link), group_.peer(link),
                            group_.reading(link, take_).value, expected * group_.scale(link), "",
                            is_alone(link)});
    }
  }

  const PeerGroup& group_;
  Take take_;
  const Fleet& fleet_;
  std::vector<Figure> figures_;
  std::vector<Terminal> terminals_;
  std::vector<std::array<Count, 2>> ends_;  // of each link, in terminals_

  double centre_ = 0;
  LinkSuspicions found_;
};

}  // namespace

LinkSuspicions suspect_links(const PeerGroup& group, Take take, const Fleet& fleet) {
  return LinkJudge(group, take, fleet).suspects();
}

}  // namespace shakedown
