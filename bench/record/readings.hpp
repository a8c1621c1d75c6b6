// What the rows say of one case, for claims, figures and tables alike.
#pragma once

#include "bench/record/results.hpp"

namespace kmbench::bench {

/// Which rows may be read.
struct Evidence {
  Verdict least = Verdict::close;
  bool any_hardware = false;  ///< also a software renderer's, and those of fewer GPUs than were asked for
  bool approximate = false;   ///< also those that are not held to the contract
};

/// A figure, or why there is none.
struct Reading {
  std::optional<Estimate> value;
  std::string reason;
  std::string over;
  bool not_run = false;  ///< the reason is that of a skipped row
};

/// One of the experiment's own cases.
struct Subject {
  Fields fields;
  Fields as_real;  ///< a stand-in for missing data takes the real data's claims, and the findings name it
  Fields published;
  Fields with_defaults;  ///< so that a claim can ask for a default, such as no queries

  [[nodiscard]] bool is_among(const Fields& where) const;
};

Subject subject_of(const Case& job);
std::vector<Subject> subjects_of(const Experiment& experiment);

/// With the real data in the place of any stand-in.
std::vector<Subject> on_real_data(std::span<const Subject> subjects);

/// Those that match `where`, once each.
std::vector<Subject> matching(std::span<const Subject> subjects, const Fields& where);

Reading read_case(const Subject& job, const Claim& claim, const Evidence& evidence, const Results& results);

}  // namespace kmbench::bench
