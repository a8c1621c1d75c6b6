// The reference's answers, kept in the user's cache.
#pragma once

#include <cstdint>
#include <vector>

#include "kmbench/kmeans.hpp"

namespace kmbench::bench {

struct ReferenceAnswer {
  std::vector<double> centres;
  int iterations = 0;
  bool converged = false;
  std::uint64_t label_hash = 0;
  double inertia = 0;
};

std::uint64_t hash_of(const Labels& labels);

/// For a job whose rows are already scaled, as is the last function here.
ReferenceAnswer summary_of_answer(const KMeansJob& job, const KMeansAnswer& answer);

/// `scaled` is the job as a ScaledJob has it. Throws InputError if the job is not within the contract. A damaged or
/// unwritable cache only costs time.
ReferenceAnswer reference_answer(const KMeansJob& job, const KMeansJob& scaled);

/// The contract's labels of the job's points for other centres.
KMeansResult nearest_labels(const KMeansJob& job, std::span<const double> centres);

}  // namespace kmbench::bench
