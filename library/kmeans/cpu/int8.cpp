// `int8`, the strategy for many columns: its rounds, and what is done to the centres between them. The work on the
// points is in int8_points.cpp.
#include "library/core/slices.hpp"
#include "library/kmeans/cpu/int8_points.hpp"
#include "library/kmeans/cpu/strategies.hpp"
#include "library/kmeans/int8_rounds.hpp"
#include "library/kmeans/means.hpp"

namespace kmbench::engine::cpu {
namespace {

/// From rough counts of cycles. Ranking takes half a cycle a score. A point is read from memory at four bytes a cycle,
/// and its candidates from the cache.
int8::Costs int8_costs(const Int8Points& points) {
  const auto width = static_cast<double>(points.width);
  const double score = 0.5 + width / points.product.speed;
  return {group_centres, (150 + width / 4) / score, (150 + width) / score};
}

class Int8Rounds {
 public:
  Int8Rounds(const Job& job, const KMeansAnswer& answer)
      : job_(job),
        team_(job.threads),
        layout_(job.sum_layout()),
        sums_(job, layout_),
        means_(job, layout_),
        pass_(job, answer),
        changed_(team_.parts) {
    assigners_.reserve(team_.parts);
    for (Relabellings& list : changed_) assigners_.emplace_back(pass_, list);
  }

  bool pack() {
    std::atomic<bool> near = true;
    pack_centres([&](std::size_t j) {
      for (std::size_t c = 0; c < job_.points.d; ++c) {
        if (std::abs(pass_.centres[j * job_.points.d + c]) * pass_.points.scale <= int8::farthest_centre) continue;
        near = false;
        return false;
      }
      return true;
    });
    return near;
  }

  int8::Outcome round(bool updates, int number) {
    if (!assign()) return int8::Outcome::gave_up;
    return updates && update(number) ? int8::Outcome::moved : int8::Outcome::still;
  }

 private:
  /// Returns false if the product leaves too many candidates.
  bool assign() {
    const std::size_t n = job_.points.n;
    if (!pass_.first) {
      pass_.plan = int8::plan_round(pass_.moves, pass_.gaps, int8_costs(pass_.points));
      pass_.fast = Int8Centres(pass_.packed, pass_.plan.fast);
    }
    // `filtered` scores about eight centres in the time of one recheck.
    const std::size_t most_work = int8::most_work(job_, pass_.plan, job_.k() / 8);
    // A call is cancelled between pieces, so one holds a bounded number of products.
    const std::size_t brief = (std::size_t{1} << 34) / job_.start.size();
    const std::size_t step = std::clamp<std::size_t>(std::min(n / (8 * team_.parts), brief) / 256 * 256, 256, 4096);
    std::atomic<std::size_t> work = 0;
    for_pieces(team_, (n + step - 1) / step, [&](std::size_t part, std::size_t piece) {
      if (work <= most_work) work += assigners_[part].assign(piece * step, std::min(n, (piece + 1) * step));
    });
    return work <= most_work;
  }

  /// Returns whether a centre moved.
  bool update(int round) {
    sums_.apply(changed_, pass_.labels);
    means_.begin(sums_.totals(), pass_.centres);
    pack_centres([&](std::size_t j) {
      double squares = 0;
      const bool moved = (sums_.touched(j) || means_.may_move_any()) &&
                         means_.move(j, &pass_.centres[j * job_.points.d], pass_.points.scale, squares);
      pass_.moves[j] = int8::move_of(squares, moved);
      return moved;
    });
    means_.end(round);
    pass_.first = false;
    return std::ranges::any_of(pass_.moves, [](float move) { return move > 0; });
  }

  [[nodiscard]] double shifted(std::size_t j, std::size_t c) const {
    return pass_.centres[j * job_.points.d + c] * pass_.points.scale - pass_.points.offsets[c];
  }

  /// Packs each centre for which `prepare` returns true.
  template <class Prepare>
  void pack_centres(const Prepare& prepare) {
    const std::size_t width = pass_.points.width;
    const std::size_t d = job_.points.d;
    const Team team(job_.threads, job_.k() * d, 4096);
    std::vector<float> residuals(team.parts, pass_.bound.residual_steps);
    for_slices(team, job_.k(), [&](std::size_t part, std::size_t first, std::size_t last) {
      std::vector<float> room(width);
      for (std::size_t j = first; j < last; ++j) {
        if (!prepare(j)) continue;
        float* row = &pass_.shifted[j * width];
        for (std::size_t c = 0; c < d; ++c) row[c] = static_cast<float>(shifted(j, c));
        std::fill(row + d, row + width, 0);
        const float residual = pass_.packed.pack(j, row, pass_.points, room.data());
        if (residual > residuals[part]) residuals[part] = residual;
      }
    });
    pass_.bound.residual_steps = std::ranges::max(residuals);
  }

  const Job& job_;
  Team team_;
  SumLayout layout_;
  SharedSums sums_;
  Means means_;
  Int8Pass pass_;
  std::vector<Relabellings> changed_;
  std::vector<Int8Assigner> assigners_;
};

}  // namespace

std::size_t int8_point_bytes(std::size_t d) {
  return int8::padded_columns(d) + sizeof(int8::PointTerms) + sizeof(KeptKeys) + sizeof(int8::Limits);
}

bool cluster_int8(const Job& job, KMeansAnswer& answer) {
  Int8Rounds rounds(job, answer);
  return int8::run_rounds(job, rounds, answer);
}

}  // namespace kmbench::engine::cpu
