#include "impls/registry.hpp"

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "impls/options.hpp"
#include "kmbench/error.hpp"
#include "library/kmeans/fit.hpp"

namespace kmbench {
namespace {

std::vector<Implementation>& registered() {
  static std::vector<Implementation> all;
  return all;
}

void require_able(const Implementation& implementation, Problem problem, const Shape& shape,
                  const std::string& unsupported = {}) {
  std::string reason =
      implementation.problem() == problem ? implementation.device().status().unavailable : "it solves another problem";
  if (reason.empty()) reason = unsupported;
  if (reason.empty()) reason = unsupported_type(shape.type, implementation.supports);
  if (reason.empty()) reason = implementation.needs(shape).declined;
  if (!reason.empty()) throw InputError(std::string(implementation.name) + " cannot take this job: " + reason);
}

std::string run_steps(Solver& solver) {
  solver.load();
  solver.solve();
  solver.fetch();
  return solver.strategy_used();
}

}  // namespace

Registration::Registration(const Implementation& implementation) {
  if (find_implementation(implementation.problem(), implementation.name) != nullptr) {
    throw std::logic_error("two implementations of one problem are named " + std::string(implementation.name));
  }
  if (std::visit([](auto make) { return make == nullptr; }, implementation.make)) {
    throw std::logic_error(std::string(implementation.name) +
                           " has no `make`; for nvcc 12.0, a registration must name every field");
  }
  registered().push_back(implementation);
  std::ranges::sort(registered(), {}, [](const Implementation& i) { return std::pair(i.problem(), i.name); });
}

const std::vector<Implementation>& implementations() { return registered(); }

const Implementation* find_implementation(Problem problem, std::string_view name) {
  for (const Implementation& implementation : registered()) {
    if (implementation.problem() == problem && implementation.name == name) return &implementation;
  }
  return nullptr;
}

void validate(const NearestJob& job) {
  engine::validate_request(job);
  for (const auto& [rows, input] : {std::pair{job.points, Input::points}, {job.queries, Input::queries}}) {
    engine::require_values(rows, engine::ValueRule::finite, 0, input);
    if (job.metric != Metric::cosine) continue;
    const bool is_masked = input == Input::points && job.has_queries() && !job.mask.empty();
    for (std::size_t i = 0; i < rows.n; ++i) {
      if (!is_masked || job.mask[i] != 0) engine::require_no_zero_row(engine::rows_of(rows, i, 1), i, input);
    }
  }
}

void validate(const KMeansJob& job) {
  if (job.start.empty()) throw InputError("the start holds 0 values, which is not one or more centres");
  engine::validate_fit(job.points, with_options(FitOptions{.start = job.start, .weights = job.weights}, job),
                       job.threads);
  engine::require_values(job.points, engine::ValueRule::finite, 0);
  if (job.integer_centroids) engine::require_values(job.points, engine::ValueRule::whole, 0);
  if (job.metric == Metric::cosine) engine::require_no_zero_row(job.points, 0, Input::points);
  if (!job.weights.empty() && std::ranges::max(job.weights) == 0) throw DataError({Fault::Kind::no_weight});
}

std::string run_validated(const Implementation& implementation, const KMeansJob& job, KMeansAnswer& answer) {
  require_able(implementation, Problem::kmeans, shape_of(job),
               unsupported_option(job, !job.weights.empty(), implementation.supports));
  return run_steps(*std::get<KMeansFactory>(implementation.make)(job, answer));
}

KMeansResult run(const Implementation& implementation, const KMeansJob& job) {
  validate(job);
  KMeansResult result(job);
  run_validated(implementation, job, result);
  return result;
}

NearestResult run(const Implementation& implementation, const NearestJob& job) {
  validate(job);
  const std::string unsupported = unsupported_search(shape_of(job), implementation.supports);
  require_able(implementation, Problem::nearest, shape_of(job),
               unsupported.empty() ? unsupported_type(job.asked().type, implementation.supports) : unsupported);
  NearestResult result(job);
  run_steps(*std::get<NearestFactory>(implementation.make)(job, result));
  return result;
}

}  // namespace kmbench
