#include "bench/plan/own_data.hpp"

#include <fmt/core.h>

#include <utility>

#include "bench/support/console.hpp"
#include "bench/support/hash.hpp"
#include "datasets/generate.hpp"

namespace kmbench::bench {
namespace {

/// Rounding to a type is what the user asked for, but clamping to its range would race another table.
void require_room_in(Element type, const Points& points, const std::string& file) {
  const auto [low, high] = Points{nullptr, type}.visit_any([](const auto* typed) {
    using Limits = std::numeric_limits<Pointee<decltype(typed)>>;
    return std::pair<double, double>(Limits::lowest(), Limits::max());
  });
  for (std::size_t i = 0; type != points.type && i < points.n; ++i) {
    for (std::size_t c = 0; c < points.d; ++c) {
      if (points.at(i, c) >= low && points.at(i, c) <= high) continue;
      throw InputError(fmt::format("row {}, column {} of {} holds {}, and --type {} holds only {} to {}", i + 1, c + 1,
                                   file, points.at(i, c), name_of(type), low, high));
    }
  }
}

/// The name holds a hash of the values, so that `--resume` and `compare` cannot take one table for another.
data::Recipe recipe_for(const std::string& file, const RunOptions& options) {
  const auto table = std::make_shared<data::Table>(read_input(file, options.read));
  require_finite(*table, file);
  if (is_half(table->type) && options.types.empty()) {
    print_notices(Strings{fmt::format("few implementations take {0}, so {1} is raced as float32; --type {0} keeps it",
                                      name_of(table->type), file)});
    *table = data::converted(*table, Element::float32, options.threads);
  }
  for (const Element type : options.types) require_room_in(type, *table, file);
  const std::uint64_t hash = Hash().add(table->data, table->bytes()).value();
  return {.dataset = fmt::format("{}#{:08x}", std::filesystem::path(file).filename().string(), hash >> 32),
          .n = table->n,
          .d = table->d,
          .type = table->type,
          .table = table};
}

Experiment race(const data::Recipe& recipe, const RunOptions& options) {
  Experiment experiment{.name = "data",
                        .title = "Every implementation on " + options.data,
                        .baseline = "serial-onepass",
                        .exempt = {"tuned-cpu", "tuned-cuda"},
                        .budget = {5, 5, 5}};
  for (const Contender& contender : known_contenders({})) {
    if (contender.problem == Problem::kmeans && contender.name != "reference")
      add_once(experiment.implementations, contender.name);
  }
  const Case whole{.data = recipe,
                   .k = std::min<std::size_t>(8, recipe.n),
                   .start = engine::StartMethod::sampled_plus_plus,
                   .options = {.max_iter = 20},
                   .profile = Profile::quick};
  // On a large table the first rows go first, to find out which designs would take too long.
  const std::size_t most_k = options.k.empty() ? whole.k : std::ranges::max(options.k);
  Case sample = whole;
  sample.data.n = std::max(4 * most_k, 4'000'000 / (recipe.d * most_k));
  if (4 * sample.data.n < recipe.n) experiment.cases.push_back(sample);
  experiment.cases.push_back(whole);
  return experiment;
}

/// Gives the case all of the table but a search's queries or a ladder's held-out rows, which take at most a tenth.
void give_table(Case& job, const data::Recipe& recipe, std::size_t pieces) {
  constexpr std::size_t enough_held_out = 32'768;
  job.data = recipe;
  job.data.pieces = std::min(pieces, recipe.d);
  job.data.n *= job.data.pieces;
  job.data.d /= job.data.pieces;
  const std::size_t tenth = job.data.n / 10;
  job.queries = std::min(job.queries, tenth);
  job.data.n -= job.on_ladder && job.settings.batch == 1 ? std::min(enough_held_out, tenth) : job.queries;
}

/// Each of the stand-in's cases gets as many of the table's first rows and columns as it had.
void replace_stand_in(Experiment& experiment, const data::Recipe& recipe) {
  for (Case& job : experiment.cases) {
    if (job.data.dataset != experiment.stand_in) continue;
    const data::Recipe generated = job.data;
    give_table(job, recipe, std::max<std::size_t>(generated.pieces, 1));
    job.data.first_columns = true;
    if (generated.n > 0) job.data.n = std::min(generated.n, job.data.n);
    if (generated.d > 0) job.data.d = std::min(generated.d, job.data.d);
    if (job.data.n < generated.n || job.data.d < generated.d) job.dropped.clear();
    job.k = std::min(job.k, job.data.n);
    job.centres.clear();
    job.published.clear();
  }
  for (std::vector<Claim>* claims : {&experiment.targets, &experiment.context, &experiment.figures}) {
    for (Claim& claim : *claims) {
      for (auto& [field, value] : claim.where) {
        if (field == "dataset" && value == Scalar(experiment.stand_in)) value = recipe.dataset;
      }
    }
  }
}

}  // namespace

std::vector<Experiment> on_own_data(std::vector<Experiment> experiments, const RunOptions& options) {
  const data::Recipe recipe = recipe_for(options.data, options);
  if (experiments.empty()) return {race(recipe, options)};
  for (Experiment& experiment : experiments) {
    experiment.claims = {};
    experiment.tables = {};
    experiment.paper.clear();
    experiment.title = "The implementations of " + experiment.name + " on " + options.data;
    if (!experiment.stand_in.empty()) {
      std::erase_if(experiment.cases, [&](const Case& job) { return job.data.dataset != experiment.stand_in; });
      replace_stand_in(experiment, recipe);
      continue;
    }
    experiment.targets = experiment.context = {};
    for (Case& job : experiment.cases) {
      give_table(job, recipe, 1);
      job.k = std::min(job.k, job.data.n);
      make_users_own(job, experiment.baseline);
      if (job.centres.size() != job.k * recipe.d) job.centres.clear();
      job.options.integer_centroids = job.options.integer_centroids && is_whole(recipe.type);
    }
  }
  return experiments;
}

void use_own_embeddings(std::vector<Experiment>& experiments, const RunOptions& options) {
  const auto takes_them = [](const Experiment& experiment) { return experiment.stand_in == "embeddings"; };
  if (std::ranges::none_of(experiments, takes_them))
    throw InputError("--embeddings replaces generated embeddings, and these experiments have none; use --data");
  const data::Recipe recipe = recipe_for(options.embeddings, options);
  for (Experiment& experiment : experiments) {
    if (takes_them(experiment)) replace_stand_in(experiment, recipe);
  }
}

}  // namespace kmbench::bench
