// A step by itself would read the whole coreset for a few candidates. So the candidates of many steps are drawn at
// once, and one product lists the rows that each would take. A candidate was drawn for its distance at that time, and
// stays in the pool with the chance of its present distance over that one. Those that stay are then true draws for the
// present step.
//
// The last of many separate clusters holds a small share of the distance, so all the draws of a step may miss it. A
// second centre then goes to some other cluster, where it gains little. So a few more than k are chosen, and those that
// gained least are left out.
#include "library/kmeans/plus_plus.hpp"

#include <bit>
#include <numeric>

#include "library/core/trace.hpp"
#include "library/kmeans/coreset.hpp"

namespace kmbench::engine {
namespace {

constexpr std::size_t least_draws = 12;
/// Bounds the bits that a search keeps, one for each row and candidate.
constexpr std::size_t most_pairs = std::size_t{1} << 29;

/// The coreset's values, where they are searched: on the backend if it has the room, and otherwise on the host.
class CoresetTable {
 public:
  CoresetTable(JobRows& rows, const Coreset& coreset) {
    const std::span<const ColumnRange> columns = rows.columns();
    Points table = rows.shape();
    table.n = coreset.rows.size();
    const std::size_t bytes = table.n * (12 * table.d + 1024) + std::min(most_pairs, table.n * table.n) / 4;
    if (!rows.has_room(bytes)) host_ = cpu::row_kernels(rows.threads());
    RowKernels& kernels = host_ ? *host_ : rows.kernels();
    if (!host_ && rows.ranks() == nullptr && rows.fits_whole(bytes)) {
      const Buffer gathered = kernels.allocate(table.bytes());
      kernels.gather(rows.whole(), coreset.rows, gathered.get());
      memory_ = gathered;
    } else {
      values_ = rows.gather(coreset.rows);
      table.type = Element::float64;
      memory_ = kernels.share(values_.data(), table.bytes());
    }
    table.data = memory_.get();
    search_ = kernels.search_in(table, columns);
  }

  [[nodiscard]] RadiusSearch& search() const { return *search_; }

 private:
  std::unique_ptr<RowKernels> host_;
  std::vector<double> values_;
  SharedInput memory_;
  std::unique_ptr<RadiusSearch> search_;
};

struct Choice {
  std::uint32_t place;  ///< in the coreset
  double gain;
};

class GreedySeeding {
 public:
  GreedySeeding(RadiusSearch& search, std::span<const double> weights, Random& random)
      : search_(search),
        weights_(weights),
        random_(random),
        nearest_(weights.size(), HUGE_VAL),
        ends_(weights.size()) {}

  std::vector<Choice> choose(std::size_t k, std::size_t draws, const std::function<void()>& between_steps) {
    std::partial_sum(weights_.begin(), weights_.end(), ends_.begin());
    fill_pool(1);
    take(0, HUGE_VAL);
    for (std::size_t steps = 1; chosen_.size() < k;) {
      between_steps();
      double total = 0;
      for (std::size_t i = 0; i < ends_.size(); ++i) ends_[i] = total += weights_[i] * nearest_[i];
      if (total == 0) break;
      // A pool lasts while the distances change little: while the centres grow by a small share, unless the last was
      // spent much sooner.
      steps = std::min({2 * steps, chosen_.size() / 4 + 1, k - chosen_.size(), most_pairs / ends_.size() / draws + 1});
      fill_pool(steps * draws + (steps - 1) * draws / 8);
      const std::size_t before = chosen_.size();
      for (std::size_t next = 0; chosen_.size() < k && take_best(next, draws);) {
      }
      steps = chosen_.size() - before;
    }
    return chosen_;
  }

 private:
  void fill_pool(std::size_t size) {
    pool_.resize(size);
    bars_.resize(size);
    for (std::size_t c = 0; c < size; ++c) {
      pool_[c] = static_cast<std::uint32_t>(draw_share(ends_, random_));
      bars_[c] = random_.uniform() * nearest_[pool_[c]];
    }
    const std::vector<Nearer> found = search_.find(pool_, nearest_);
    starts_.assign(size + 2, 0);
    for (const Nearer& pair : found) ++starts_[pair.candidate + 2];
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    if (pairs_.size() < found.size()) pairs_.resize(found.size());
    for (const Nearer& pair : found) pairs_[starts_[pair.candidate + 1]++] = pair;
  }

  [[nodiscard]] std::span<const Nearer> pairs_of(std::size_t c) const {
    return std::span(pairs_).subspan(starts_[c], starts_[c + 1] - starts_[c]);
  }

  /// In units of 2^-60 of the total when the pool was drawn. Whole numbers add alike in any order.
  [[nodiscard]] std::int64_t gain_of(std::size_t c) const {
    std::int64_t gain = 0;
    for (const Nearer& pair : pairs_of(c)) {
      const double saved = weights_[pair.row] * std::max(nearest_[pair.row] - pair.distance, 0.0);
      gain += static_cast<std::int64_t>(saved / ends_.back() * 0x1p60);
    }
    return gain;
  }

  void take(std::size_t c, double gain) {
    chosen_.push_back({pool_[c], gain});
    for (const Nearer& pair : pairs_of(c)) nearest_[pair.row] = std::min(nearest_[pair.row], pair.distance);
  }

  /// One step, with the candidates from `next` on. Returns false if too few are left.
  bool take_best(std::size_t& next, std::size_t draws) {
    std::size_t best = 0;
    std::int64_t most = -1;
    for (; draws > 0; ++next) {
      if (next == pool_.size()) return false;
      if (const double now = nearest_[pool_[next]]; now == 0 || now < bars_[next]) continue;
      --draws;
      if (const std::int64_t gain = gain_of(next); gain > most) {
        most = gain;
        best = next;
      }
    }
    take(best, static_cast<double>(most) * 0x1p-60 * ends_.back());
    return true;
  }

  RadiusSearch& search_;
  std::span<const double> weights_;
  Random& random_;
  std::vector<double> nearest_;  ///< each row's squared distance from the chosen ones
  std::vector<double> ends_;     ///< of each row's share of the chance
  std::vector<Choice> chosen_;

  std::vector<std::uint32_t> pool_;
  std::vector<double> bars_;  ///< the distance below which a candidate drops out
  std::vector<std::size_t> starts_;
  std::vector<Nearer> pairs_;  ///< by candidate
};

}  // namespace

std::vector<double> plus_plus(JobRows& rows, std::size_t k, Random& random,
                              const std::function<void()>& between_steps) {
  const Coreset coreset = coreset_of(rows, coreset_rows(rows.all_rows(), k), k, random, between_steps);
  const TraceRange range("greedy");
  const CoresetTable table(rows, coreset);
  const std::size_t draws = std::max<std::size_t>(least_draws, 2 + std::bit_width(k) * 2 / 3);
  const std::size_t spare = k > 1 ? k / 8 + 8 : 0;
  std::vector<Choice> chosen =
      GreedySeeding(table.search(), coreset.weights, random).choose(k + spare, draws, between_steps);
  std::ranges::stable_sort(chosen, std::greater(), &Choice::gain);
  std::vector<std::size_t> kept(std::min(k, chosen.size()));
  for (std::size_t j = 0; j < kept.size(); ++j) kept[j] = coreset.rows[chosen[j].place];
  return rows.gather(kept);
}

}  // namespace kmbench::engine
