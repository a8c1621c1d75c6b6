// What tells good centres from bad besides their inertia: how they serve rows that the fit never saw, and how even
// their clusters are.
#pragma once

#include <span>

#include "bench/verify/judgement.hpp"
#include "kmbench/kmeans.hpp"

namespace kmbench::bench {

/// Every label must be below k. It counts rows, whatever their weights.
Balance balance_of(const Labels& labels, std::size_t k);

/// The job's points are the held-out rows, as the rounds would take them.
HeldOutLoss held_out_loss(const KMeansJob& held_out, std::span<const double> centres);

}  // namespace kmbench::bench
