// Timed runs take the rows in different orders: a run's row i is row (i + shift) mod n of the job. The work and the
// centres stay the same, and an answer that was kept from another run has its labels in the wrong places.
#pragma once

#include <algorithm>
#include <cstddef>
#include <span>

#include "kmbench/kmeans.hpp"

namespace kmbench::bench {

/// Puts a run's values, one for each row, back in the job's order.
template <class T>
void unshift(std::span<T> values, std::size_t shift) {
  std::ranges::rotate(values, values.end() - static_cast<std::ptrdiff_t>(shift));
}

inline void unshift(const Labels& labels, std::size_t shift) {
  labels.visit([&](auto* values) { unshift(std::span(values, labels.n), shift); });
}

}  // namespace kmbench::bench
