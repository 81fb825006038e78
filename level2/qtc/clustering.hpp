#pragma once

#include "level2/qtc/neighbours.hpp"

namespace shakedown::qtc {

/// The arrays of a case, for one device or for one of several ranks.
class Clustering {
 public:
  Clustering(Case& test, Share share);

  Engine& engine() const { return *engine_; }
  Count size() const { return input_.points.n; }
  DeviceSpan<Id> proposal() const { return proposal_.span(); }

  struct Verified {
    HostVector<Id> labels;
    HostVector<Id> seeds;
    Count clusters = 0;
    Count updates = 0;  ///< that the share's candidates took
  };
  /// Checks that each seed of the share won the rounds that it is said to have won, with those
  /// members, and lost all the others. Throws WrongResult.
  Verified verify() const;

  /// Reports the rate, for the updates of all shares, and the number of clusters.
  void report(Count updates, Count clusters, const Timing& time) const;

 private:
  Case& test_;
  Share share_;
  Neighbours input_;
  DeviceSpan<Id> labels_;
  DeviceSpan<Id> seeds_;
  Buffer<Id> proposal_;
  std::unique_ptr<Engine> engine_;
};

/// What level2.qtc and parallel.qtc both declare.
std::vector<Parameter> parameters();
std::vector<Metric> metrics();
Input input();

}  // namespace shakedown::qtc
