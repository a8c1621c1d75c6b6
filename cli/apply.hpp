// The grammar of `fit`, `quantize` and `nearest`.
#pragma once

#include "cli/apply/commands.hpp"
#include "cli/grammar.hpp"

namespace kmbench::bench {

Action add_fit(CLI::App& command);
Action add_quantize(CLI::App& command);
Action add_nearest(CLI::App& command);

/// --columns and the other options of any command that reads a table.
void add_read_options(CLI::App& command, data::ReadOptions& options);

}  // namespace kmbench::bench
