#pragma once

#include <string>
#include <string_view>

#include "bench/record/results.hpp"

namespace kmbench::bench {

std::string results_text(const Results& results);

/// Reads what was measured; the findings and tables, which follow from that, are left empty. Throws InputError, naming
/// `name`.
Results parse_results(std::string_view text, std::string_view name);

}  // namespace kmbench::bench
