// Shifting the rows leaves the centres as they were, so it cannot show a worker that keeps those and only labels the
// points afresh. A decoy can: the same shape and start, with other points.
#pragma once

#include <span>

#include "datasets/table.hpp"
#include "kmbench/kmeans.hpp"

namespace kmbench::bench {

/// Every row is the first of these.
data::Table decoy_for(const Points& points);

/// Whether most of the centres that only the job's points could have given came back for the decoy, bit for bit.
bool keeps_centres(const KMeansJob& job, const KMeansAnswer& answer, std::span<const double> on_decoy);

}  // namespace kmbench::bench
