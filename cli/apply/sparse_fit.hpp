// `fit` on a sparse table.
#pragma once

#include "cli/apply/commands.hpp"
#include "cli/apply/start.hpp"
#include "datasets/sparse.hpp"

namespace kmbench::bench {

/// Clusters the table, writes the outputs and prints the summary. Throws InputError.
void fit_sparse(const FitRequest& request, data::SparseTable& table, const std::optional<SavedCentres>& start);

}  // namespace kmbench::bench
