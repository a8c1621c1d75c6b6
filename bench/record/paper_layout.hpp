// A paper's table on a terminal.
#pragma once

#include <string>

#include "bench/record/results.hpp"

namespace kmbench::bench {

/// In as many blocks as the terminal's width calls for.
std::string paper_table_text(const PaperTable& table);

}  // namespace kmbench::bench
