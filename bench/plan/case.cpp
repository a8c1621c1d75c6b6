#include "bench/plan/case.hpp"

#include <fmt/core.h>

#include <climits>
#include <cmath>

#include "bench/support/hash.hpp"
#include "bench/support/text.hpp"
#include "datasets/limits.hpp"
#include "kmbench/error.hpp"

namespace kmbench::bench {
namespace {

constexpr std::size_t most_held_out = 65'536;

/// Calls `f(name, member, always)` for each field. `always` is false for one that results name only when it is set.
template <class C, class F>
void for_each_field(C& job, const F& f) {
  f("call", job.settings.call, job.settings.call != Call::none);
  f("on", job.on, false);
  f("dataset", job.data.dataset, true);
  f("n", job.data.n, true);
  f("d", job.data.d, true);
  const bool rounds = descriptor_of(job.problem).has_rounds;
  f("k", job.k, rounds);
  f("type", job.data.type, true);
  if (applies_centres(job.settings.call)) {
    f("queries", job.queries, false);
  } else if (rounds) {
    f("start", job.start, job.centres.empty());
    for_each_option([&](const OptionEntry& option,
                        auto& member) { f(option.name, member, option.name == std::string_view("max_iter")); },
                    job.options);
    f("weights", job.weights, false);
    for_each_fit_setting([&](const char* name, auto& member) { f(name, member, false); }, job.settings);
  } else {
    f("queries", job.queries, false);
    f("metric", job.options.metric, false);
    f("strategy", job.options.strategy, false);
  }
  f("seed", job.data.seed, false);
  f("pieces", job.data.pieces, false);
  f("low", job.data.low, false);
  f("high", job.data.high, false);
  f("whole", job.data.whole, false);
  f("clusters", job.data.clusters, false);
  f("cold", job.cold, false);
}

template <class T>
Scalar scalar_from(const T& member) {
  if constexpr (std::is_enum_v<T>) {
    return word_for(member);
  } else if constexpr (std::is_arithmetic_v<T> && !std::is_same_v<T, bool>) {
    return static_cast<double>(member);
  } else {
    return member;
  }
}

template <class T>
void store(std::string_view name, const Scalar& value, T& member) {
  const auto refuse = [&](std::string_view wanted) {
    throw InputError(fmt::format("\"{}\" is {}; it must be {}", name, scalar_text(value), wanted));
  };
  if (value.index() != scalar_from(member).index()) {
    refuse(std::array{"true or false", "a number", "a name"}.at(scalar_from(member).index()));
  }
  if constexpr (std::is_enum_v<T>) {
    member = named<T>(std::get<std::string>(value), name);
  } else if constexpr (std::is_integral_v<T> && !std::is_same_v<T, bool>) {
    const double number = std::get<double>(value);
    if (number < 0 || number > INT_MAX || number != std::trunc(number)) refuse("a whole number from 0 to 2147483647");
    member = static_cast<T>(number);
  } else {
    member = std::get<T>(value);
  }
}

}  // namespace

void set_field(Case& job, std::string_view name, const Scalar& value) {
  if (name == "start" && value == Scalar(std::string("sampled-kmeans++")))
    return set_field(job, name, word_for(engine::StartMethod::sampled_plus_plus));
  Strings known{"profile"};
  if (name == "profile") store(name, value, job.profile);
  for_each_field(job, [&](std::string_view field, auto& member, bool /*always*/) {
    known.emplace_back(field);
    if (field == name) store(name, value, member);
  });
  if (name == "queries" && !contains(known, "queries"))
    throw InputError(R"("queries" is for a search, or for the "call" predict or transform)");
  index_of(name, known, "case field");
  if (name == "call" && job.settings.call != Call::none)
    job.problem = job.settings.call == Call::kneighbors ? Problem::nearest : Problem::kmeans;
  if (name == "dataset") index_of(job.data.dataset, data::dataset_names(), "data set");
}

void make_users_own(Case& job, const std::string& baseline) {
  job.published.clear();
  job.dropped.clear();
  std::erase_if(job.exempt, [&](const std::string& name) { return name != baseline; });
}

Fields all_fields_of(const Case& job) {
  Fields fields;
  for_each_field(job, [&](std::string_view name, const auto& member, bool /*always*/) {
    fields.emplace_back(name, scalar_from(member));
  });
  return fields;
}

Fields fields_of(const Case& job) {
  const Fields defaults = all_fields_of({.problem = job.problem, .settings = {.call = job.settings.call}});
  Fields fields;
  for_each_field(job, [&](std::string_view name, const auto& member, bool always) {
    if (always || scalar_from(member) != *find_field(defaults, name)) fields.emplace_back(name, scalar_from(member));
  });
  if (!job.centres.empty()) {
    fields.emplace_back("start", fmt::format("given-{:04x}", Hash().add(job.centres).value() >> 48));
  }
  return fields;
}

std::string resolve(Case& job, bool may_download) {
  if (job.data.dataset.empty()) throw InputError("a case names no \"dataset\"");
  job.held_out = 0;
  data::Recipe whole = recipe_of(job);
  std::string notice = data::resolve(whole, may_download);
  whole.n -= std::min(whole.n, job.queries);
  job.data = whole;
  if (!job.data.missing.empty()) return notice;
  if (job.data.n == 0) throw InputError(fmt::format("{} queries leave no points", job.queries));
  if (job.data.d > data::max_columns)
    throw InputError(fmt::format("d = {} is above the limit of {}", job.data.d, data::max_columns));
  if ((job.data.dataset == "blobs" || job.data.dataset == "offset") && job.data.clusters == 0)
    job.data.clusters = descriptor_of(job.problem).has_rounds ? std::max<std::size_t>(job.k, 1) : 1;
  if (applies_centres(job.settings.call)) {
    if (job.options.metric != Metric::euclidean)
      throw InputError(fmt::format("the call {} is only raced with the Euclidean metric", word_for(job.settings.call)));
    // Nothing else that the experiment's defaults say of a fit changes its answer.
    job.options = {.max_iter = 0};
    job.settings = {.call = job.settings.call};
    job.weights = Weights::none;
  }
  descriptor_of(job.problem).check(job);
  if (job.on_ladder && job.settings.batch == 1)
    job.held_out = std::min({most_held_out, job.data.n, data::spare_rows(job.data)});
  return notice;
}

data::Recipe recipe_of(const Case& job) {
  data::Recipe recipe = job.data;
  if (recipe.n > 0) recipe.n += job.queries + job.held_out;
  return recipe;
}

Shape shape_of(const Case& job, int threads) {
  const bool queries_alone = applies_centres(job.settings.call) && job.queries > 0;
  return {.n = queries_alone ? job.queries : job.data.n,
          .d = job.data.d,
          .k = job.k,
          .type = job.data.type,
          .threads = threads,
          .weighted = job.weights != Weights::none,
          .queries = queries_alone ? 0 : job.queries};
}

double work_of(const Case& job) { return work_in(fields_of(job)); }

bool is_judged_on_sample(const Case& job) {
  // One round cannot show whether a cluster was relocated rightly, or a run stopped where it should.
  return job.problem == Problem::kmeans && job.options.max_iter > 0 && has_plain_rounds(job.options) &&
         work_of(job) * (job.options.max_iter + 1.0) > job.reference_limit;
}

}  // namespace kmbench::bench
