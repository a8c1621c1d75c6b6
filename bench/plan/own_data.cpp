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
  const auto [low, high] = Points{nullptr, type}.visit([](const auto* typed) {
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

/// Whole fits by the engine and the libraries. An implementation that the user names may be unable to choose a start,
/// so then all also race from a given one.
Experiment race(const data::Recipe& recipe, const RunOptions& options) {
  Experiment experiment{
      .name = "data",
      .title = "k-means on " + options.data,
      .implementations = {"tuned-cpu", "tuned-cuda"},
      .baseline = contains(options.implementations, "serial-onepass") ? "serial-onepass" : "tuned-cpu",
      .exempt = {"tuned-cpu", "tuned-cuda"},
      .budget = {5, 5, 5}};
  for (const Contender& contender : known_contenders({})) {
    const bool library = contender.peer && !contender.name.starts_with("kmbench-");  // the tuned code stands for ours
    if (contender.problem == Problem::kmeans && (library || contains(options.required, contender.name)))
      add_once(experiment.implementations, contender.name);
  }
  const Case rounds{.data = recipe,
                    .k = std::min<std::size_t>(8, recipe.n),
                    .start = engine::StartMethod::sampled_plus_plus,
                    .options = {.max_iter = 20},
                    .profile = Profile::quick};
  Case fit = rounds;
  fit.start = engine::StartMethod::plus_plus;
  fit.options.max_iter = 300;
  fit.settings.fit = FitScope::defaults;
  // A fit's hundreds of rounds would keep the reference busy for far longer than the race.
  fit.reference_limit = 2e10;

  const std::size_t most_k = options.k.empty() ? fit.k : std::ranges::max(options.k);
  const auto add = [&](const Case& whole, std::size_t trial_work) {
    // On a large table the first rows go first, to find out who would take too long.
    Case sample = whole;
    sample.data.n = std::max(4 * most_k, trial_work / (recipe.d * most_k));
    if (4 * sample.data.n < recipe.n) experiment.cases.push_back(sample);
    experiment.cases.push_back(whole);
  };
  if (!options.implementations.empty() || !options.externals.empty() || !options.required.empty() ||
      !options.baseline.empty()) {
    add(rounds, 4'000'000);
  }
  // In a short trial a library's fixed costs would pass for slowness.
  add(fit, 400'000'000);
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

/// A point is not its own neighbour.
std::size_t most_k(const Case& job) {
  return job.data.n - (job.problem == Problem::nearest && job.queries == 0 ? 1 : 0);
}

/// For a case that got fewer rows than it had: a batch's problems stay of one size, and `size_min` stays possible.
void shrink_to_rows(Case& job) {
  FitSettings& settings = job.settings;
  if (settings.batch > 1) {
    settings.batch = std::min(settings.batch, job.data.n);
    job.data.n -= job.data.n % settings.batch;
    job.k = std::min(job.k, job.data.n / settings.batch);
  }
  if (settings.size_min * job.k > job.data.n) settings.size_min = job.data.n / job.k;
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
    job.k = std::min(job.k, most_k(job));
    if (job.data.n < generated.n) shrink_to_rows(job);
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
  if (is_own_race(options)) return {race(recipe, options)};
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
      job.k = std::min(job.k, most_k(job));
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
