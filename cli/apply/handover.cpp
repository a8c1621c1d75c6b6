#include "cli/apply/handover.hpp"

#include <unistd.h>

#include "bench/plan/contender.hpp"
#include "bench/support/json.hpp"
#include "impls/options.hpp"

namespace kmbench::bench {
namespace {

template <class Request, class Visit>
void for_each_setting(Request& request, const Visit& visit) {
  visit("file", request.file);
  visit("columns", request.read.columns);
  visit("exclude", request.read.exclude);
  visit("labels", request.labels);
  visit("centroids", request.centroids);
  visit("weights", request.weights);
  visit("json", request.json);
  visit("k", request.fit.k);
  visit("init", request.fit.init);
  visit("passes", request.fit.passes);
  visit("seed", request.fit.seed);
  visit("restarts", request.fit.restarts);
  for_each_option([&](const OptionEntry& option, auto& value) { visit(option.name, value); }, request.fit);
  visit("threads", request.fit.threads);
}

template <class T>
Json packed(const T& value) {
  return json_from(value);
}

/// A file's name need not be UTF-8, as JSON's text must be.
Json packed(const std::string& name) { return std::vector<std::uint8_t>(name.begin(), name.end()); }

template <class T>
void unpack(const Json& json, const char* key, T& value) {
  read_key(json, key, value);
}

void unpack(const Json& json, const char* key, std::string& name) {
  const auto bytes = required<std::vector<std::uint8_t>>(json, key);
  name.assign(bytes.begin(), bytes.end());
}

}  // namespace

void hand_over_to_mpi(const FitRequest& request) {
  if (request.fit.bounds_sizes() || !request.distances.empty())
    throw InputError("tuned-mpi does not take bounds on size or --distances; leave out --impl");
  if (request.standardize || request.read.drop_missing)
    throw InputError("tuned-mpi does not take --standardize or --drop-missing; prepare the file, or leave out --impl");
  const std::vector<UnlinkedImplementation> all = unlinked_implementations();
  const UnlinkedImplementation& worker = *std::ranges::find(all, "tuned-mpi", &UnlinkedImplementation::name);
  if (!worker.missing.empty()) throw InputError(fmt::format("tuned-mpi cannot run here: {}", worker.missing));
  Json json;
  for_each_setting(request, [&](const char* key, const auto& value) { json[key] = packed(value); });
  const std::filesystem::path program = std::filesystem::read_symlink("/proc/self/exe").parent_path() / worker.program;
  execl(program.c_str(), program.c_str(), "fit", text_of(json).c_str(), nullptr);
  throw InputError(fmt::format("cannot start {}: {}", program.string(), data::system_reason()));
}

FitRequest parse_handover(std::string_view text) {
  return read_json(text, "the request", [](const Json& json) {
    FitRequest request;
    for_each_setting(request, [&](const char* key, auto& value) { unpack(json, key, value); });
    return request;
  });
}

}  // namespace kmbench::bench
