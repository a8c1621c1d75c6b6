#pragma once

#include "bench/run/worker.hpp"
#include "bench/verify/kmeans_input.hpp"

namespace kmbench::bench {

/// The probe's job, with n rows, `probe_rows` or more, of d equal columns. Every value is multiplied by `scale`.
KMeansInput probe_input(const Shape& shape, int rounds, double scale);

/// As ProblemDescriptor has it.
Reply probe_kmeans(Worker& worker, const Shape& shape, int rounds, const data::fs::path& scratch);

}  // namespace kmbench::bench
