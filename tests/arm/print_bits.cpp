// Prints a hash of each of many small answers. `make arm-check` requires the same lines from x86-64 and from aarch64.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <set>

#include "kmbench/engine.hpp"
#include "library/core/random.hpp"

namespace kmbench {
namespace {

/// FNV-1a over the arrays' bytes. The standard library's hash may differ between the two builds.
template <class... Arrays>
void print_hash(const std::string& name, const Arrays&... arrays) {
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const std::span<const std::byte> bytes : {std::span<const std::byte>(std::as_bytes(std::span(arrays)))...}) {
    for (const std::byte byte : bytes) hash = (hash ^ std::to_integer<std::uint64_t>(byte)) * 0x100000001b3;
  }
  fmt::print("{}: {:016x}\n", name, hash);
}

void print_fit(const std::string& name, const PreparedData& data, const FitOptions& options) {
  const Fit found = fit(data, options);
  print_hash(fmt::format("{}, {} rounds, inertia {:a}", name, found.iterations, found.inertia), found.centres,
             std::span(static_cast<const std::byte*>(found.labels.data), found.labels.bytes()));
}

/// From 1 to 255, which every element type holds, times a power of two.
template <class T>
std::vector<T> random_values(std::size_t count, int exponent = 0) {
  Random random(count);
  std::vector<T> values(count);
  for (T& value : values) value = static_cast<T>(std::ldexp(1 + 254 * random.uniform(), exponent));
  return values;
}

void print_options(const std::string& name, const PreparedData& data, std::size_t n, std::size_t k) {
  for (const char* init : {"auto", "search", "kmeans++", "sampled-kmeans++", "median-cut"})
    print_fit(name + ", " + init, data, {.k = k, .init = init, .max_iter = 2});
  const std::vector<double> weights = random_values<double>(n);
  print_fit(name + ", weights", data, {.k = k, .max_iter = 4, .weights = weights, .tol = 1e-3});
  print_fit(name + ", cosine", data,
            {.k = k, .max_iter = 4, .metric = Metric::cosine, .empty = EmptyClusters::relocate});
  print_fit(name + ", bounded", data, {.k = k, .init = "random", .max_iter = 2, .size_min = n / k});
}

void print_neighbours(const std::string& name, const PreparedData& data, MatrixView queries) {
  queries.n = 21;
  for (const std::string& strategy : nearest_strategies(Backend::cpu)) {
    const NearestResult found = NearestIndex(data, {.strategy = strategy}).search(queries, 5);
    print_hash(fmt::format("{}, neighbours by {}", name, strategy), found.neighbours, found.distances);
  }
  const NearestResult found = NearestIndex(data, {.metric = Metric::inner_product}).search(queries, 5);
  print_hash(name + ", inner products", found.neighbours, found.distances);
}

/// Adds to `forced` the strategies that take this table.
template <class T>
void print_table(std::set<std::string>& forced, std::size_t n, std::size_t d, std::size_t k, int exponent = 0) {
  const std::vector<T> values = random_values<T>(n * d, exponent);
  const MatrixView view = view_of(points_of(values, d));
  const PreparedData data(Context({.threads = 2}), view);
  const std::string name = fmt::format("{} x {} {} times 2^{}, k = {}", n, d, name_of(view.type), exponent, k);
  for (const std::string& strategy : strategies(Backend::cpu)) {
    try {
      print_fit(fmt::format("{}, {}", name, strategy), data,
                {.k = k, .init = "random", .max_iter = 6, .strategy = strategy});
      forced.insert(strategy);
    } catch (const Declined&) {
      fmt::print("{}, {}: declined\n", name, strategy);
    }
  }
  print_options(name, data, n, k);
  print_neighbours(name, data, view);
}

void print_sparse() {
  constexpr std::size_t n = 301;
  constexpr std::size_t stored = 7;
  constexpr std::size_t d = 200;
  const std::vector<float> values = random_values<float>(n * stored);
  std::vector<std::int32_t> columns(values.size());
  Random random(1);
  for (std::int32_t& column : columns) column = static_cast<std::int32_t>(random.below(d));
  std::vector<std::int32_t> starts(n + 1);
  for (std::size_t row = 0; row <= n; ++row) starts[row] = static_cast<std::int32_t>(row * stored);
  print_fit("sparse", PreparedData(Context({.threads = 2}), csr_view(values, columns, starts, d)),
            {.k = 9, .max_iter = 4});
}

void print_all() {
  std::set<std::string> forced;
  print_table<std::uint8_t>(forced, 1031, 1, 5);
  print_table<std::uint16_t>(forced, 1031, 1, 9);
  print_table<double>(forced, 1031, 1, 9);
  print_table<std::uint8_t>(forced, 2053, 3, 17);
  print_table<float>(forced, 2053, 2, 33);
  print_table<Float16>(forced, 521, 12, 9);
  print_table<Float16>(forced, 263, 5, 9, -22);  // subnormal
  print_table<BFloat16>(forced, 521, 33, 33);
  print_table<float>(forced, 521, 131, 70);
  print_table<float>(forced, 263, 7, 9, -140);    // subnormal
  print_table<double>(forced, 263, 70, 33, 200);  // beyond float32
  print_sparse();
  for (const std::string& strategy : strategies(Backend::cpu)) {
    if (!forced.contains(strategy)) throw std::logic_error("no table suits the strategy " + strategy + "; add one");
  }
}

}  // namespace
}  // namespace kmbench

int main() try {
  kmbench::print_all();
  return 0;
} catch (const std::exception& error) {
  static_cast<void>(std::fprintf(stderr, "print-bits: %s\n", error.what()));
  return 1;
}
