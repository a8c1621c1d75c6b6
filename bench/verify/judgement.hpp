#pragma once

#include <optional>
#include <string>

#include "bench/support/names.hpp"

namespace kmbench::bench {

/// How even the sizes of the clusters are. Both figures are 1 when all are equal.
struct Balance {
  double imbalance = 1;  ///< FAISS's imbalance factor: k times the sum of the squared sizes, over n squared
  double largest_over_mean = 1;
};

struct HeldOutLoss {
  std::size_t rows = 0;
  double loss = 0;  ///< the mean squared distance from a row to its nearest centre
};

/// How one answer compares with the reference's.
struct Judgement {
  Verdict verdict = Verdict::wrong;
  std::string reason;  ///< why it is less than exact

  std::optional<double> inertia;
  std::optional<double> inertia_ratio;  ///< of its centres to the reference's, each with their nearest labels
  std::optional<double> labels_differ;  ///< the share of points that the reference labels otherwise
  std::size_t sampled = 0;              ///< the size of the sample, where the reference was not run

  std::optional<Balance> balance;       ///< on a ladder
  std::optional<HeldOutLoss> held_out;  ///< on a ladder, if the data has rows to spare

  static Judgement wrong(std::string reason) { return {.reason = std::move(reason)}; }
};

}  // namespace kmbench::bench
