// Columns that only number the rows.
#pragma once

#include "datasets/read.hpp"

namespace kmbench::data {

/// Takes out each column that counts up by one under a name such as `id`, or under none. Throws InputError at one that
/// has such a name and holds other whole numbers. `values` are the table's own, in float64.
void leave_out_counters(NamedTable& table, double* values, const InputFile& source);

}  // namespace kmbench::data
