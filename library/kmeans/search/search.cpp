// Lloyd's rounds stop in the first minimum that they meet. The search finds a lower one, by four means:
//
// - A pass is cut into steps, and each centre is a running mean that forgets quickly at first and then ever more slowly
//   (Sculley, 2010; the schedule and the next idea follow e-means, arXiv 2611.09501). The noise works as annealing
//   does.
// - A centre that is worth little moves, to split a cluster that gains more than that. Its worth is what its rows would
//   lose by going to their second nearest. Each cluster is kept as two halves, whose distance gives the gain.
// - A row goes where it adds least to the loss, and not simply to the nearest centre (Hartigan and Wong, 1979).
// - With many centres, most passes score only the 16 that were near a row before, and those split off them since.
//
// The last pass moves no centre, and ends with each at the plain mean of its rows.
#include "library/kmeans/search/search.hpp"

#include "library/kmeans/search/searcher.hpp"
#include "library/kmeans/search/tune.hpp"

namespace kmbench::engine {
namespace search {
namespace {

/// A running average of what each step brings, with no bias from its empty start.
class Average {
 public:
  /// Returns the share of a new step, if that much of the old is forgotten.
  float take(double forgotten) {
    steps_ = steps_ * (1 - std::min(forgotten, 1.0)) + 1;
    return static_cast<float>(1 / steps_);
  }

 private:
  double steps_ = 0;
};

/// The more rows a cluster has, the sooner its averages can be trusted: they may forget faster, and a move needs less
/// of a margin. The constants were fitted to sentence embeddings, their pieces of 8 columns, and Covertype.
class Schedule {
 public:
  Schedule(std::size_t n, std::size_t k, int passes)
      : passes_(passes),
        steps_(steps_for(n, k,
                         static_cast<std::size_t>(
                             std::clamp<double>(tune("total", 160) / passes, tune("least", 12), tune("most", 40))))),
        evidence_(std::sqrt(static_cast<double>(n) / static_cast<double>(k))),
        keeps_lists_(k >= (passes > 8 ? tune("lists", 1024) : 4096) && passes > 2) {}

  [[nodiscard]] std::size_t steps() const { return steps_; }
  [[nodiscard]] bool keeps_lists() const { return keeps_lists_; }

  /// For each pass in turn.
  std::vector<Rule> rules_of(int pass) {
    const auto steps = static_cast<double>(steps_);
    const bool is_last = pass + 1 == passes_;
    const bool scores_all = !keeps_lists_ || (tune("full", 0) > 0 ? (static_cast<int>(tune("full", 0)) >> pass & 1) != 0
                                                                  : pass == next_full_);
    if (scores_all) next_full_ += ++gap_;
    std::vector<Rule> rules(steps_);
    float kept = 1;
    for (std::size_t step = 0; step < steps_; ++step) {
      Rule& rule = rules[step];
      const double late = lateness(number_);
      rule = {.number = ++number_,
              .audits = is_last,
              .scores_all = scores_all,
              .settles = is_last && pass > 0,
              .merges = pass + 2 == passes_ && step + 1 == steps_,
              .kept = kept};
      rule.take = means_.take(((1 - late) * (tune("a00", 1) + tune("a0", .8) * evidence_) +
                               late * (tune("a10", .5) + tune("a1", .06) * evidence_)) /
                              steps);
      rule.keep = {1 - rule.take, 1 - rule.take};
      const double first = 1.0 / rule.number;
      rule.most_share = static_cast<float>(std::min((tune("s0", 1) + tune("slow", .08) * evidence_) / steps, 1.0));
      rule.least_share =
          static_cast<float>(std::min(std::max(tune("base", .7) / steps, first * (number_ <= tune("warm", 8))), 1.0));
      rule.one_row = static_cast<float>(1 / steps);
      if (rule.settles) {
        // The lower half stands for the rows that have yet to come.
        rule.take = static_cast<float>(1 / steps);
        rule.keep = {1 - 1 / static_cast<float>(steps_ - step), 1};
      }
      kept *= rule.keep[0];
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
    if (rule.number < 2 || late > tune("end", .9)) return 0;
    return 2 + static_cast<std::size_t>(static_cast<double>(steps_) * (tune("g0", 1) + tune("g1", 12) * late));
  }

  [[nodiscard]] float price(const Rule& rule) const {
    return static_cast<float>((tune("p00", .4) + tune("p", 18) / evidence_) *
                              (1 + (tune("p1", 1) - 1) * lateness(rule.number)));
  }

 private:
  /// From 0 at the start to 1 where the last pass begins.
  [[nodiscard]] double lateness(std::int32_t steps_made) const {
    const double done = steps_made / static_cast<double>(static_cast<std::size_t>(std::max(passes_ - 1, 1)) * steps_);
    return std::min(done * done, 1.0);
  }

  int passes_;
  std::size_t steps_;
  double evidence_;
  bool keeps_lists_;
  std::int32_t number_ = 0;
  int next_full_ = 0;
  int gap_ = 1;
  Average means_;
};

}  // namespace
}  // namespace search

Buffer search_centres(JobRows& rows, std::span<const std::size_t> seeds, int passes, Random& random,
                      const std::function<void()>& between_passes) {
  const std::size_t k = seeds.size();
  const std::size_t d = rows.shape().d;
  search::Schedule schedule(rows.all_rows(), k, passes);
  const std::vector<double> some = rows.gather(seeds.first(std::min(k, search::middle_rows)));
  search::Searcher searcher(rows,
                            {k, search::middle_of(some, d), rows.columns(), schedule.steps(), schedule.keeps_lists()});
  searcher.load(seeds);
  for (int pass = 0; pass < passes; ++pass) {
    between_passes();
    searcher.deal(random);
    const std::vector<search::Rule> rules = schedule.rules_of(pass);
    for (std::size_t step = 0; step < rules.size(); ++step) {
      searcher.step(step, rules[step]);
      if (const std::size_t size = schedule.group_size(rules[step]); size > 0)
        searcher.move(rules[step].number, size, schedule.price(rules[step]), random);
    }
  }
  const Buffer centres = rows.kernels().allocate(k * d * sizeof(double));
  searcher.store(static_cast<double*>(centres.get()), nullptr);
  return searcher.is_resolved() ? centres : nullptr;
}

}  // namespace kmbench::engine
