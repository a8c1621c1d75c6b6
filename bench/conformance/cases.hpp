// The conformance suite: small inputs with known answers, and seeded random ones.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "bench/run/task.hpp"
#include "bench/verify/kmeans_input.hpp"

namespace kmbench::bench {

struct ConformanceCase {
  std::string name;
  Problem problem = Problem::kmeans;
  Precision least = Precision::float32;  ///< weaker arithmetic cannot hold the input, and is excused
  bool large = false;                    ///< too slow for sanitizers and software OpenGL

  std::function<std::unique_ptr<Task>(const data::fs::path& scratch)> make;
  /// Empty for a random case. Otherwise says how the task's last answer differs from the known one, if it does.
  std::function<std::string(const Task&, const Judgement&, Precision)> mismatch;
};

/// The part of a k-means case's name that gives its sizes and options.
std::string case_text(const Shape& shape, int max_iter);

/// A large k-means case for implementations that are exact. `input_for(seed)` gives the points and the start.
ConformanceCase exact_case(const std::string& kind, const Shape& shape, int max_iter, std::uint64_t seed,
                           const std::function<KMeansInput(std::uint64_t)>& input_for);

std::vector<ConformanceCase> known_kmeans_cases();
std::vector<ConformanceCase> random_kmeans_cases();
std::vector<ConformanceCase> wide_kmeans_cases();
std::vector<ConformanceCase> extreme_kmeans_cases();
std::vector<ConformanceCase> option_kmeans_cases();
std::vector<ConformanceCase> nearest_cases();
/// Of both problems, on float16 and bfloat16 points.
std::vector<ConformanceCase> half_cases();

}  // namespace kmbench::bench
