// CPU or GPU? Both give the same bits, so a poor guess costs only time, and near the break-even point little of it.
#pragma once

#include <optional>

#include "kmbench/shape.hpp"

namespace kmbench::engine {

/// One call's k-means, on points in host memory.
struct Workload {
  Shape shape;  ///< of one problem
  int max_iter = 0;
  int restarts = 1;
  bool seeded = false;  ///< by k-means++
  std::size_t problems = 1;
};

struct Estimate {
  double cpu_seconds = 0;
  double gpu_seconds = 0;  ///< on a card that has started, with the points on it
  double copy_seconds = 0;
  double passes = 0;  ///< how often points that do not fit the card would be copied; 0 if they must fit

  [[nodiscard]] bool gpu_pays(bool started, double copies = 1) const;
};

Estimate estimate_of(const Workload& work);

/// This thread's current card, or the first that any library in this process has started, or else card 0.
int usual_card();

/// The card, if it is expected to finish first. With no `wanted` it is the usual one.
std::optional<int> faster_card(const Workload& work, std::optional<int> wanted = {});
/// The same for building an index and searching it once.
std::optional<int> faster_card_for_search(const Shape& shape, std::optional<int> wanted = {});

}  // namespace kmbench::engine
