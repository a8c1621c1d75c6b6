// The implementations in this program. Each source file describes and registers its own.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "kmbench/kmeans.hpp"
#include "kmbench/nearest.hpp"
#include "kmbench/shape.hpp"
#include "kmbench/solver.hpp"

namespace kmbench {

enum class Problem : std::uint8_t { kmeans, nearest };

/// The arithmetic that an implementation works in, weakest first.
enum class Precision : std::uint8_t { float16, float32, float64, exact };

/// How an answer compares with the reference's, worst first.
enum class Verdict : std::uint8_t { wrong, approximate, drifted, close, exact };

/// The needs of a search that compares all pairs of points.
inline Needs all_pairs(const Shape& shape) {
  return {.work = static_cast<double>(shape.n * shape.d) * static_cast<double>(shape.asked())};
}

template <class Job, class Answer>
using Factory = std::unique_ptr<Solver> (*)(const Job&, Answer&);
using KMeansFactory = Factory<KMeansJob, KMeansAnswer>;
using NearestFactory = Factory<NearestJob, NearestAnswer>;

struct Implementation {
  std::string_view name;
  std::string_view source;  ///< whose design it is
  std::string_view summary;
  Device& (*device)() = cpu_device;
  Precision precision = Precision::float64;
  Verdict promise = Verdict::close;  ///< an answer below this is wrong
  Needs (*needs)(const Shape&) = nullptr;
  std::variant<KMeansFactory, NearestFactory> make;  ///< in the order of Problem
  /// The options that it takes besides `max_iter` and `integer_centroids`, with "weights" among them, and "float16" and
  /// "bfloat16" if it takes such points. A search may take "k", "queries" and "metric". A job that needs anything else
  /// is declined.
  std::vector<std::string_view> supports{};
  /// With "strategy" among those: the names that can be forced here.
  std::vector<std::string> (*strategies)() = nullptr;

  [[nodiscard]] Problem problem() const { return static_cast<Problem>(make.index()); }
};

/// Why an implementation that `supports` only these names must decline points of this type; empty if it need not.
template <class Names>
std::string unsupported_type(Element type, const Names& supported) {
  if (!is_half(type) || std::find(supported.begin(), supported.end(), name_of(type)) != supported.end()) return {};
  return "it does not take " + std::string(name_of(type)) + " points";
}

/// The same for a search that is more than one Euclidean neighbour of each point.
template <class Names>
std::string unsupported_search(const Shape& shape, const Names& supported) {
  const auto lacks = [&](const char* name) {
    return std::find(supported.begin(), supported.end(), name) == supported.end();
  };
  const std::string opening = "it does not support the option ";
  if (shape.k > 1 && lacks("k")) return opening + "k";
  if (shape.queries > 0 && lacks("queries")) return opening + "queries";
  if (shape.metric == Metric::cosine && lacks("metric")) return opening + "metric";
  if (shape.metric == Metric::inner_product && lacks("inner_product")) return opening + "inner_product";
  if (shape.metric == Metric::sqeuclidean && lacks("sqeuclidean")) return opening + "sqeuclidean";
  if (shape.masked && lacks("mask")) return opening + "mask";
  return !shape.strategy.empty() && lacks("strategy") ? opening + "strategy" : std::string();
}

/// The factory for a solver class that is constructed from a job and an answer.
template <class S, class Job, class Answer>
std::unique_ptr<Solver> make_solver(const Job& job, Answer& answer) {
  return std::make_unique<S>(job, answer);
}
template <class S>
inline constexpr KMeansFactory kmeans_solver = make_solver<S, KMeansJob, KMeansAnswer>;
template <class S>
inline constexpr NearestFactory nearest_solver = make_solver<S, NearestJob, NearestAnswer>;

/// The solver for host code that is one function: it borrows the input, so there is nothing to load or fetch.
template <auto Function, class Job, class Answer>
class FunctionSolver final : public Solver {
 public:
  FunctionSolver(const Job& job, Answer& answer) : job_(job), answer_(answer) {}
  void solve() override { Function(job_, answer_); }

 private:
  const Job& job_;
  Answer& answer_;
};
template <auto Function>
inline constexpr KMeansFactory kmeans_function = kmeans_solver<FunctionSolver<Function, KMeansJob, KMeansAnswer>>;
template <auto Function>
inline constexpr NearestFactory nearest_function = nearest_solver<FunctionSolver<Function, NearestJob, NearestAnswer>>;

/// Define one at namespace scope to add an implementation. The key (problem, name) must be new.
struct Registration {
  explicit Registration(const Implementation& implementation);
};

/// Everything registered, ordered by problem and name.
const std::vector<Implementation>& implementations();

/// Null when there is none.
const Implementation* find_implementation(Problem problem, std::string_view name);

/// These throw InputError unless the job is within the contract. Implementations assume that it is.
void validate(const KMeansJob& job);
void validate(const NearestJob& job);

/// Validates the job and runs all three steps. Throws InputError if the implementation declines.
KMeansResult run(const Implementation& implementation, const KMeansJob& job);
NearestResult run(const Implementation& implementation, const NearestJob& job);

}  // namespace kmbench
