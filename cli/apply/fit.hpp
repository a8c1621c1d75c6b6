// The two ends of `fit`, for a program that does the clustering between them in its own way.
#pragma once

#include "cli/apply/commands.hpp"
#include "datasets/scaling.hpp"

namespace kmbench::bench {

/// Throws InputError if the request's outputs cannot be written.
void check_fit_outputs(const FitRequest& request);

/// Prints the fit's notices, writes the outputs, and prints the summary. The labels are read only for --labels.
void report_fit(const FitRequest& request, const Fit& fit, const data::NamedTable& table,
                const data::Scaling& scaling = {});

}  // namespace kmbench::bench
