// `int8`, the strategy for many columns and centres. The points are rounded to 8-bit integers once, and a centre
// whenever it moves. One integer product then bounds every distance (distance/int8.hpp), which leaves most points one
// or two candidates. Those are compared in float32, and in float64 where that does not decide. Later rounds lower the
// kept bounds by the centres' moves, and so skip most of the product (skipping.hpp).
//
// The bound grows with a point's distance from the mean of the data, so it cannot tell apart centres that lie close
// together beside that distance. Unless it is forced, the strategy hands over in the first round whose rechecks would
// cost more than `filtered`.
//
// This file has the steps of a round and the work on the centres. The work on the points is in int8_points.cpp.
#include "library/core/slices.hpp"
#include "library/kmeans/cpu/int8_points.hpp"
#include "library/kmeans/cpu/strategies.hpp"

namespace kmbench::engine::cpu {
namespace {

/// From rough counts of cycles. Ranking takes half a cycle a score. A point is read from memory at four bytes a cycle,
/// and its candidates from the cache.
int8::Costs int8_costs(const Int8Points& points) {
  const auto width = static_cast<double>(points.width);
  const double score = 0.5 + width / points.product.speed;
  return {group_centres, (150 + width / 4) / score, (150 + width) / score};
}

class Int8Assigner final : public Assigner {
 public:
  explicit Int8Assigner(const Job& job) : job_(job), sums_(job), pass_(job) { pack_centres(true); }

  void assign(const Step& step) override {
    const std::size_t n = job_.points.n;
    const Team team(job_.threads);
    pass_.step = step;
    step.first ? take_points(team) : follow_centres();
    // `filtered` scores about eight centres in the time of one recheck.
    const std::size_t most_work =
        int8::most_work(n, job_.is_forced() ? int8::never_gives_up : job_.k / 8, pass_.plan.afresh);
    // A call is cancelled between pieces, so one holds a bounded number of products.
    const std::size_t brief = (std::size_t{1} << 34) / pass_.centres.size();
    const std::size_t size =
        std::clamp<std::size_t>(std::min(n / (8 * team.parts), brief) / 256 * 256, n < 1024 ? 64 : 256, 4096);
    std::atomic<std::size_t> work = 0;
    for_pieces(team, (n + size - 1) / size, [&](std::size_t part, std::size_t piece) {
      if (work <= most_work) work += threads_[part].assign(piece * size, std::min(n, (piece + 1) * size));
    });
    if (work > most_work) return job_.hand_over();
    if (step.summing) sums_.apply(changed_);
  }

  void forget_points() override {
    pass_.points.values.reset();
    pass_.points.terms.reset();
    pass_.shortlists.reset();
    pass_.limits.reset();
  }

  [[nodiscard]] Traits traits() const override { return {.marks_touched = true}; }

 private:
  void take_points(const Team& team) {
    const std::size_t n = job_.points.n;
    pass_.points.pack(job_.points, job_.threads);
    pass_.shortlists = scratch<KeptKeys>(n);
    pass_.limits = scratch<int8::Limits>(n);
    pass_.sample = int8::GapSample::of_points(n);
    pass_.gaps.resize(pass_.sample.size);
    if (threads_.size() >= team.parts) return;
    threads_.clear();
    changed_.resize(team.parts);
    for (Relabellings& list : changed_) threads_.emplace_back(pass_, list);
  }

  void follow_centres() {
    for (std::size_t j = 0; j < job_.k; ++j) pass_.moves[j] = int8::move_of(job_.state.moves[j], pass_.points.scale);
    pack_centres(false);
    pass_.plan = int8::plan_round(pass_.moves, pass_.gaps, int8_costs(pass_.points));
    pass_.fast = Int8Centres(pass_.packed, pass_.plan.fast);
  }

  /// All of them, or those that moved.
  void pack_centres(bool all) {
    const std::size_t width = pass_.points.width;
    const Points centres{pass_.centres.data(), Element::float64, job_.k, job_.points.d};
    const Team team(job_.threads, job_.k * centres.d, 4096);
    std::vector<float> residuals(team.parts, pass_.bound.residual_steps);
    for_slices(team, job_.k, [&](std::size_t part, std::size_t first, std::size_t last) {
      std::vector<float> room(width);
      for (std::size_t j = first; j < last; ++j) {
        if (!all && pass_.moves[j] == 0) continue;
        float* row = &pass_.shifted[j * width];
        pass_.points.Int8Frame::shift(centres, j, row);
        std::fill(row + centres.d, row + width, 0);
        residuals[part] = std::max(residuals[part], pass_.packed.pack(j, row, pass_.points, room.data()));
      }
    });
    pass_.bound.residual_steps = std::ranges::max(residuals);
  }

  const Job& job_;
  SharedSums sums_;
  Int8Pass pass_;
  std::vector<Relabellings> changed_;
  std::vector<Int8Thread> threads_;
};

}  // namespace

std::size_t int8_point_bytes(std::size_t d) {
  return int8::padded_columns(d) + sizeof(int8::PointTerms) + sizeof(KeptKeys) + sizeof(int8::Limits);
}

std::unique_ptr<Assigner> int8_assigner(const Job& job) { return std::make_unique<Int8Assigner>(job); }

}  // namespace kmbench::engine::cpu
