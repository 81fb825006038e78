#pragma once

#include "results/verdict/judge.hpp"
#include "results/verdict/yardstick.hpp"

namespace shakedown {

/// Which of a standing's readings is meant.
enum class Take { first, best, worst };

/// A population made ready for comparing: one entry for each device, node or direction of a link.
class PeerGroup {
 public:
  PeerGroup(const Population& population, const Rigour& rigour);

  const Category& kind() const { return population_.kind; }
  const Rigour& rigour() const { return rigour_; }
  Count size() const { return standings_.size(); }
  Count hosts() const { return hosts_; }
  const std::vector<Standing>& standings() const { return standings_; }
  const Standing& operator[](Count i) const { return standings_[i]; }
  Spot at(Count i) const { return standings_[i].first->at; }
  Spot peer(Count i) const { return standings_[i].first->peer; }
  const Observation& reading(Count i, Take take) const;

  /// A position, such as device 3 or the link from 0 to 5, may differ from the others on every node
  /// by design, and a link may cross switches. Its figures are divided by this, so that all can be
  /// compared.
  double scale(Count i) const { return scales_[i]; }
  bool has_switches() const { return has_switches_; }
  /// Inside nodes, the other nodes show what the wiring allows.
  bool knows_the_wiring() const { return kind().link_kind == "intra-node" && hosts_ > 1; }
  Figure figure(Count i, Take take) const;
  std::vector<Figure> figures(Take take) const;
  /// Of all the first figures.
  const Yardstick& yardstick() const { return yardstick_; }
  /// Whether anything was measured more than once.
  bool has_repeats() const { return population_.observations.size() > size(); }

 private:
  std::vector<double> find_scales();
  void learn_from_good_peers();
  Count independent() const { return kind().scope == Scope::link ? size() / 2 : hosts_; }

  const Population& population_;
  Rigour rigour_;
  std::vector<Standing> standings_;
  Count hosts_;
  bool has_switches_ = false;
  std::vector<double> scales_;
  /// How much worse the good peers did in their retests, if that is more than chance.
  double drift_ = 0;
  Yardstick yardstick_;
};

/// What one of the checks on peers suspects.
struct Suspicion {
  Grade grade = Grade::slow;
  Subject subject = Subject::device;
  Spot at;
  Spot peer;
  double value = no_value;
  double expected = no_value;
  std::string where;        ///< follows the value: " across its 8 devices"
  bool may_be_far = false;  ///< nothing shows that it is not merely on another switch
};

/// The devices and nodes that are slow.
std::vector<Suspicion> suspect_devices(const PeerGroup& group, Take take);

struct LinkSuspicions {
  std::vector<Suspicion> all;
  /// Hosts with links that are slower in the way of those that cross a switch.
  std::vector<int> across_switches;
  /// Hosts with one partner and a slow link, of which there are so many that a switch may be why.
  std::vector<int> unclear;
};

LinkSuspicions suspect_links(const PeerGroup& group, Take take, const Fleet& fleet);

}  // namespace shakedown
