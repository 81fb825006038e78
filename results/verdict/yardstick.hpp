#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "results/fleet.hpp"

// When a reading is worse than its peers' by more than chance.
namespace shakedown {

/// How much all the comparisons of one verdict may be trusted.
struct Rigour {
  double least_effect = 0.05;
  double z = 5;  ///< in standard deviations, what no healthy reading of the fleet should reach
  /// By how many times a reading has been repeated: what the margin is multiplied by, where the
  /// retests show that wild readings are common.
  std::array<double, 4> strictness{1, 1, 1, 1};
  /// Of one population: by what share its good members differ from one run to the next.
  double repeat_noise = 0;
};

/// One number to be judged.
struct Figure {
  double value = no_value;
  double error = 0;
  double best_sample = no_value;
  int retests = 0;
  double drift = 0;  ///< how much worse than before its good peers were in its retest
};

enum class Grade { fine, doubtful, slow };

class Yardstick {
 public:
  /// With fewer independent peers, their spread says too little, and a fixed cut is used.
  static constexpr Count least_for_statistics = 12;
  static constexpr double fixed_cut = 0.12;
  /// Of two that differ by less, and were measured once, neither is known to be right.
  static constexpr double cut_of_a_pair = 0.3;

  /// `independent` is how many of the figures move on their own.
  Yardstick(const std::vector<Figure>& peers, Count independent, Better better,
            const Rigour& rigour);

  double centre() const { return centre_; }
  double sigma() const { return sigma_; }
  /// How far chance reaches.
  double margin() const { return margin_; }
  double least() const { return rigour_.least_effect * std::abs(size_); }
  double bar() const { return std::max(margin_, least()); }
  double shortfall(double value) const { return worse_by(better_, value, centre_); }

  /// For differences, whose centre is 0, from a quantity of this size.
  Yardstick& for_size(double size);

  /// It is doubtful if it is beyond the bar, but its own noise or that of the retests could be why.
  Grade grade(const Figure& figure) const;

 private:
  Better better_;
  Rigour rigour_;
  double centre_ = 0;
  double sigma_ = 0;
  double margin_ = 0;
  double size_ = 0;
  double usual_error_ = 0;
  bool is_fixed_ = false;
  bool is_a_pair_ = false;
};

}  // namespace shakedown
