// Runs one experiment: decides who takes each case, visits the workers in turn so that the machine's drift falls on
// all alike, and saves each row as it is finished. MPI's workers, and any that find the GPU full, take a case alone.
#pragma once

#include "bench/record/results_file.hpp"
#include "bench/run/janitor.hpp"
#include "bench/run/progress.hpp"

namespace kmbench::bench {

void supervise(const Plan& plan, const RunOptions& options, const Janitor& janitor, ResultsFile& file,
               Progress& progress);

}  // namespace kmbench::bench
