// A fit, as `fit` and `quantize` print it.
#pragma once

#include <string>

#include "bench/support/text.hpp"
#include "kmbench/kmbench.hpp"

namespace kmbench::bench {

/// The centres as a table.
inline Points centres_of(const Fit& fit) {
  return {fit.centres.data(), Element::float64, fit.counts.size(), fit.centres.size() / fit.counts.size()};
}

/// For people: a large table of centres is cut short. `names` may be empty.
std::string summary_text(const Fit& fit, const Strings& names);

/// A list of all the notices that the command has printed.
std::string notices_json();

/// One object on one line. `more` is further members, each after a comma.
std::string summary_json(const Fit& fit, const Strings& names, const std::string& more = {});

}  // namespace kmbench::bench
