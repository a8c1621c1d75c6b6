#include "bench/verify/reference.hpp"

#include <fmt/core.h>

#include <cstring>
#include <optional>

#include "bench/machine/build_info.hpp"
#include "bench/support/hash.hpp"
#include "datasets/files.hpp"
#include "impls/options.hpp"
#include "kmbench/error.hpp"
#include "kmbench/registry.hpp"

namespace kmbench::bench {
namespace {

/// Below this many steps a round, working the answer out again costs less than a file.
constexpr std::size_t worth_keeping = 1'000'000;

/// A cache file is this, the centres, and a hash of both.
struct Header {
  std::int32_t iterations;
  std::int32_t converged;
  std::uint64_t label_hash;
  double inertia;
};

template <class T>
std::string_view bytes_of(const T* values, std::size_t count = 1) {
  return {reinterpret_cast<const char*>(values), count * sizeof(T)};
}

std::string serialised(const ReferenceAnswer& answer) {
  const Header header{answer.iterations, answer.converged ? 1 : 0, answer.label_hash, answer.inertia};
  std::string bytes(bytes_of(&header));
  const std::uint64_t check = Hash().add(bytes.append(bytes_of(answer.centres.data(), answer.centres.size()))).value();
  return bytes.append(bytes_of(&check));
}

std::optional<ReferenceAnswer> recall(const data::fs::path& path, std::size_t values) try {
  const data::Blob file = data::read_file(path);
  if (file.bytes.size() != sizeof(Header) + (values + 1) * sizeof(double)) return std::nullopt;
  Header header{};
  std::memcpy(&header, file.bytes.data(), sizeof header);
  ReferenceAnswer answer{std::vector<double>(values), header.iterations, header.converged != 0, header.label_hash,
                         header.inertia};
  std::memcpy(answer.centres.data(), &file.bytes[sizeof header], values * sizeof(double));
  return serialised(answer) == file.bytes ? std::optional(answer) : std::nullopt;
} catch (const InputError&) {
  return std::nullopt;
}

bool remember(const data::fs::path& path, const ReferenceAnswer& answer) try {
  data::fs::create_directories(path.parent_path());
  data::write_file(path, {serialised(answer)}, false);
  return true;
} catch (const std::runtime_error&) {
  return false;
}

data::fs::path cache_path(const KMeansJob& job) {
  const data::fs::path folder = data::cache_directory();
  if (folder.empty() || job.points.n * job.start.size() < worth_keeping) return {};
  Hash hash;
  hash.add(build_info.reference_hash).add(job.points.data, job.points.bytes()).add(job.start).add(job.weights);
  hash.add(fmt::format("{} {}", name_of(job.points.type), job.points.d));
  const auto add = [&]<class T>(const OptionEntry& option, const T& value) {
    using Printed = std::conditional_t<std::is_enum_v<T>, int, T>;
    hash.add(fmt::format(" {}={}", option.name, static_cast<Printed>(value)));
  };
  for_each_option(add, job);
  return folder / "reference" / fmt::format("{:016x}", hash.value());
}

KMeansResult run_reference(const KMeansJob& job) {
  return run(*find_implementation(Problem::kmeans, "reference"), job);
}

}  // namespace

std::uint64_t hash_of(const Labels& labels) { return Hash().add(labels.data, labels.bytes()).value(); }

ReferenceAnswer summary_of_answer(const KMeansJob& job, const KMeansAnswer& answer) {
  return {{answer.centres.begin(), answer.centres.end()},
          answer.iterations,
          answer.converged,
          hash_of(answer.labels),
          inertia(job.points, job.weights, answer.centres, answer.labels, job.threads)};
}

ReferenceAnswer reference_answer(const KMeansJob& job, const KMeansJob& scaled) {
  const data::fs::path path = cache_path(job);
  if (auto known = path.empty() ? std::nullopt : recall(path, job.start.size())) return *known;
  ReferenceAnswer answer = summary_of_answer(scaled, run_reference(job));
  if (!path.empty()) remember(path, answer);
  return answer;
}

KMeansResult nearest_labels(const KMeansJob& job, std::span<const double> centres) {
  return run_reference({.points = job.points, .start = centres, .max_iter = 0, .threads = job.threads});
}

}  // namespace kmbench::bench
