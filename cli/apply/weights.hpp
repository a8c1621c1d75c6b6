// `fit --weights`: a column of the points' file, or a file of its own.
#pragma once

#include <vector>

#include "cli/apply/commands.hpp"

namespace kmbench::bench {

/// The file that --weights names; empty if it names a column.
std::string weights_file(const FitRequest& request);

/// The request's own, with any column of weights.
data::ReadOptions columns_with_weights(const FitRequest& request);

/// The weights of a table that was read so, and whose rows are those from `first_row` on of n. A column of weights is
/// taken out of the table. With no --weights they are the table's own, if it has any. Throws InputError.
std::vector<double> take_weights(const FitRequest& request, data::NamedTable& table, std::size_t first_row,
                                 std::size_t n);

}  // namespace kmbench::bench
