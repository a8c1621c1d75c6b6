// Lloyd's rounds stop in the first minimum that they meet. The search finds a lower one, by four means:
//
// - A pass is cut into steps, and each centre is a running mean that forgets quickly at first and then ever more slowly
//   (Sculley, 2010; the schedule and the next idea follow e-means, arXiv 2611.09501). The noise works as annealing
//   does.
// - A centre that is worth little moves, to split a cluster that gains more than that. Its worth is what its rows would
//   lose by going to their second nearest. Each cluster is kept as two halves, whose distance gives the gain.
//   Rows that lie far outside their cluster can get a centre in the same way.
// - A row goes where it adds least to the loss, and not simply to the nearest centre (Hartigan and Wong, 1979).
// - With many centres, most passes score only the 16 that were near a row before, and those split off them since.
//
// The last pass moves no centre, and ends with each at the plain mean of its rows.
#include "library/kmeans/search/search.hpp"

#include "library/kmeans/search/searcher.hpp"

namespace kmbench::engine {
namespace search {
namespace {

/// The more rows a cluster has, the sooner its averages can be trusted: they may forget faster, and a move needs less
/// of a margin. The constants were fitted to e5-small-v2's sentence embeddings, to their pieces of 8 columns, and to
/// Covertype.
class Schedule {
 public:
  Schedule(std::size_t n, double effective_rows, std::size_t k, int passes)
      : passes_(passes),
        steps_(steps_for(n, k, static_cast<std::size_t>(std::clamp(160 / passes, 12, 40)))),
        evidence_(std::sqrt(effective_rows / static_cast<double>(k))),
        keeps_lists_(passes > 2 && k >= fewest_listed_centres) {}

  [[nodiscard]] std::size_t steps() const { return steps_; }
  [[nodiscard]] bool keeps_lists() const { return keeps_lists_; }

  /// For each pass in turn.
  std::vector<Rule> rules_of(int pass) {
    std::vector<Rule> rules(steps_);
    float kept = 1;
    for (std::size_t step = 0; step < steps_; ++step) {
      rules[step] = next_rule(pass, step);
      rules[step].kept = kept;
      kept *= rules[step].keep[0];
    }
    float lasting = 1;
    for (std::size_t step = steps_; step-- > 0; lasting *= rules[step].keep[1]) {
      rules[step].old_lasting = kept;
      rules[step].new_lasting = rules[step].take * lasting;
    }
    return rules;
  }

  /// Small groups make many moves, and large ones only the best. 0 if none are to follow the step.
  [[nodiscard]] std::size_t group_size(const Rule& rule) const {
    const double late = lateness(rule.number);
    const double early = std::clamp(passes_ * evidence_ / 24, 1.0, 4.0);
    return rule.number < 2 || late == 1
               ? 0
               : 1 + static_cast<std::size_t>(static_cast<double>(steps_) * (early + 17 * late));
  }

  [[nodiscard]] float price(std::int32_t step) const {
    return static_cast<float>((0.3 + 17 / evidence_) * (1 + lateness(step) / 3));
  }

 private:
  Rule next_rule(int pass, std::size_t step) {
    const auto steps = static_cast<double>(steps_);
    const auto share = [&](double each_pass) { return std::min(each_pass / steps, 1.0); };
    const double late = lateness(number_++);
    // Dividing by the steps that are remembered keeps the empty start out of the averages.
    remembered_ =
        remembered_ * (1 - share((1 - late) * (0.6 + 0.75 * evidence_) + late * (0.4 + 0.025 * evidence_))) + 1;
    const auto take = static_cast<float>(1 / remembered_);
    Rule rule{.number = number_,
              .audits = pass + 1 == passes_,
              .scores_all = scores_all(pass),
              .settles = pass + 1 == passes_ && pass > 0,
              .merges = pass + 2 == passes_ && step + 1 == steps_,
              .keep = {1 - take, 1 - take},
              .take = take,
              .least_share = static_cast<float>(std::max(share(1.5), 1.0 / number_)),
              .most_share = static_cast<float>(share(0.5 + 0.16 * evidence_)),
              .one_row = static_cast<float>(1 / steps),
              // An outlier's cost is no estimate, so it needs no margin.
              .first_outlier = static_cast<float>(1.25 / steps) * price(number_),
              .more_rows = static_cast<float>(std::min(0.3 + evidence_ / 50, 2.0))};
    if (rule.settles) {
      // The lower half stands for the rows that have yet to come.
      rule.keep = {1 - 1 / static_cast<float>(steps_ - step), 1};
      rule.take = static_cast<float>(1 / steps);
    }
    return rule;
  }

  /// With lists, about the square root of the passes score every centre, at ever longer intervals.
  [[nodiscard]] bool scores_all(int pass) const {
    const int count = std::max(2, static_cast<int>(std::sqrt(passes_)));
    for (int at = 0; at < count; ++at) {
      if (pass == std::max(at, at * (at + 1) * passes_ / (count * (count + 1)))) return true;
    }
    return !keeps_lists_;
  }

  /// From 0 at the start to 1 where the last pass begins.
  [[nodiscard]] double lateness(std::int32_t steps_made) const {
    const double done = steps_made / static_cast<double>(static_cast<std::size_t>(std::max(passes_ - 1, 1)) * steps_);
    return std::min(done * done, 1.0);
  }

  int passes_;
  std::size_t steps_;
  double evidence_;  ///< the square root of the rows for each centre
  bool keeps_lists_;
  std::int32_t number_ = 0;
  double remembered_ = 0;
};

/// How many rows of equal weight would fix a mean as well as these do (Kish, 1965).
double effective_rows(JobRows& rows) {
  if (!rows.is_weighted()) return static_cast<double>(rows.all_rows());
  std::array<std::uint64_t, 2> sums{};
  const double greatest = rows.weight_range()->max;
  for (const double weight : rows.weights()) {
    const double share = weight / greatest;
    sums[0] += static_cast<std::uint64_t>(static_cast<std::int64_t>(share * 0x1p31));
    sums[1] += static_cast<std::uint64_t>(static_cast<std::int64_t>(share * share * 0x1p31));
  }
  if (rows.ranks() != nullptr) rows.ranks()->add(sums);
  return static_cast<double>(sums[0]) * 0x1p-31 * static_cast<double>(sums[0]) / static_cast<double>(sums[1]);
}

}  // namespace
}  // namespace search

Searched search_centres(JobRows& rows, std::span<const std::size_t> seeds, int passes, std::string_view strategy,
                        Random& random, const std::function<void()>& between_passes) {
  const std::size_t k = seeds.size();
  const std::size_t d = rows.shape().d;
  // A few heavy rows would each be forgotten between their visits.
  const double effective = search::effective_rows(rows);
  if (effective < std::min(8 * static_cast<double>(k), static_cast<double>(rows.all_rows()) / 8)) return {};
  search::Schedule schedule(rows.all_rows(), effective, k, passes);
  const std::vector<double> some = rows.gather(seeds.first(std::min(k, search::middle_rows)));
  search::Searcher searcher(
      rows, {k, search::middle_of(some, d), rows.columns(), schedule.steps(), schedule.keeps_lists(), 0, strategy});
  searcher.load(seeds);
  for (int pass = 0; pass < passes; ++pass) {
    between_passes();
    searcher.deal(random);
    const std::vector<search::Rule> rules = schedule.rules_of(pass);
    for (std::size_t step = 0; step < rules.size(); ++step) {
      searcher.step(step, rules[step]);
      if (const std::size_t size = schedule.group_size(rules[step]); size > 0)
        searcher.move(rules[step].number, size, schedule.price(rules[step].number), random);
    }
  }
  const Buffer centres = rows.kernels().allocate(k * d * sizeof(double));
  searcher.store(static_cast<double*>(centres.get()), nullptr);
  return {centres, searcher.outcome()};
}

}  // namespace kmbench::engine
