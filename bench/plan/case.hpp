#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "bench/support/fields.hpp"
#include "bench/support/fit_settings.hpp"
#include "bench/support/problem.hpp"
#include "bench/support/text.hpp"
#include "datasets/recipe.hpp"
#include "impls/options.hpp"

namespace kmbench::bench {

/// How a case's weights are drawn, by its seed.
enum class Weights : std::uint8_t {
  none,
  whole,  ///< from 0 to 4
  real,   ///< uniform from 0 to 1, in float64
};
template <>
inline constexpr Words<3> words<Weights>{"none", "whole", "real"};

/// Which implementations a case is for.
enum class RunsOn : std::uint8_t { any, cpu, gpu };
template <>
inline constexpr Words<3> words<RunsOn>{"any", "cpu", "gpu"};

/// One job of an experiment, before its data exists.
struct Case {
  Problem problem = Problem::kmeans;
  data::Recipe data;

  std::size_t k = 0;        ///< of a search: 0 is one neighbour
  std::size_t queries = 0;  ///< of a search, `predict` or `transform`: so many more rows of the data set
  engine::StartMethod start = engine::StartMethod::first;
  std::vector<double> centres;  ///< when given, these are the start
  KMeansOptions options;
  Weights weights = Weights::none;
  FitSettings settings;
  RunsOn on = RunsOn::any;
  /// Where n, d, k and the most assignments multiply to more than this, answers are judged on a sample.
  double reference_limit = 4e12;
  bool on_ladder = false;  ///< only the inertia counts, so every answer is judged as approximate
  bool cold = false;       ///< each run begins with empty caches

  std::size_t held_out = 0;  ///< set by `resolve` on a ladder: so many more rows of the data set, for the judge

  Profile profile = Profile::standard;  ///< the least that runs it
  Strings exempt;                       ///< never skipped as over budget here, besides the experiment's own
  Strings dropped;                      ///< skipped here to save time, unless the command line names them
  Fields published;                     ///< a paper's figures for this case, which claims refer to by name
};

/// Throws InputError if there is no such field, or the value does not suit it.
void set_field(Case& job, std::string_view name, const Scalar& value);

/// For a case whose data or size the user has changed: forgets the published figures, what was dropped, and every
/// exemption from the budget but the baseline's.
void make_users_own(Case& job, const std::string& baseline);

/// All that tells this case from another. Optional fields appear only when they are not at their defaults.
Fields fields_of(const Case& job);

/// Every field that the case has, including the optional ones that are at their defaults.
Fields all_fields_of(const Case& job);

/// Has the data set fill in its sizes, and checks them. Returns what the user should be told, if anything.
std::string resolve(Case& job, bool may_download);

/// Of the points, and then any queries or held-out rows.
data::Recipe recipe_of(const Case& job);

/// Of the job that a worker is given. Without the options, but for whether it has weights.
Shape shape_of(const Case& job, int threads);

/// The steps of one round of the plainest algorithm.
double work_of(const Case& job);

/// With no rule beyond Lloyd's: an empty cluster keeps its centre, and only a fixed point or the limit ends a run.
inline bool has_plain_rounds(const KMeansOptions& options) {
  return options.empty == EmptyClusters::keep && options.tol == 0;
}

/// Whether the job is too large for the reference to be run.
bool is_judged_on_sample(const Case& job);

}  // namespace kmbench::bench
