// The optimal clusters of a line are runs of its sorted values. Filling a table of k x n best prefixes would find them,
// but a price on each run does so in one row: the cheapest partition at some price has k runs, since the least loss is
// convex in k (Aggarwal, Schieber and Tokuyama, 1994; Gronlund and others, 2017). The loss falls about as 1 / k^2, so
// the price is usually found in two or three passes.
#include "library/kmeans/partition.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <numeric>

#include "library/core/scratch.hpp"
#include "library/core/stop.hpp"

namespace kmbench::engine {
namespace {

/// The loss of any run, in constant time. Prefix sums would cancel beside a far value, such as a fill value. So each
/// level halves the line again, and holds the moments from each place to the middle of its part. Those of a run's two
/// ends then join with additions alone.
class RunLosses {
 public:
  RunLosses(std::span<const double> values, std::span<const double> weights)
      : size_(values.size()), table_(scratch<Moments>(size_ * (std::bit_width(size_ - 1) + 1))) {
    // Scaling keeps squares of small values from underflowing, and changes no choice.
    const int exponent = std::ilogb(std::max(-values.front(), values.back()));
    const double scale = std::ldexp(1.0, std::min(333 - exponent, 1000));
    const double heaviest = std::ranges::max(weights);
    std::vector<double> shares(size_);
    for (std::size_t i = 0; i < size_; ++i) {
      shares[i] = std::max(weights[i] / heaviest, 0x1p-400);
      table_[i] = {shares[i], 0, 0};
    }
    for (std::size_t half = 1, level = 1; half < size_; half *= 2, ++level) {
      check_stop();
      for (std::size_t middle = half; middle < size_; middle += 2 * half) {
        const auto fill = [&](std::size_t first, std::size_t count, std::size_t step) {
          Moments sum{};
          double total = 0;
          for (std::size_t i = first; count > 0; i += step, --count) {
            const double distance = std::abs(values[i] - values[middle]) * scale;
            const double weight = sum.weight + shares[i];
            const double inverse = 1 / weight;
            const double gap = distance - sum.mean;
            total += shares[i] * distance;
            sum = {weight, total * inverse, sum.loss + gap * gap * (shares[i] * (sum.weight * inverse))};
            table_[level * size_ + i] = sum;
          }
        };
        fill(middle - 1, half, SIZE_MAX);
        fill(middle, std::min(half, size_ - middle), 1);
      }
    }
  }

  [[nodiscard]] std::size_t size() const { return size_; }

  /// Of the values from `first` up to, but not including, `end`.
  double operator()(std::size_t first, std::size_t end) const {
    const Moments* level = &table_[size_ * std::bit_width(first ^ (end - 1))];
    const Moments& left = level[first];
    const Moments& right = level[end - 1];
    const double gap = left.mean + right.mean;
    return left.loss + right.loss + gap * gap * (left.weight * right.weight / (left.weight + right.weight));
  }

 private:
  struct Moments {
    double weight;
    double mean;  ///< as a distance from the middle
    double loss;
  };

  std::size_t size_;
  Scratch<Moments> table_;
};

struct Partition {
  std::vector<std::uint32_t> cuts;  ///< from 0 to the number of values
  double loss = 0;

  [[nodiscard]] std::size_t runs() const { return cuts.size() - 1; }
};

/// Finds the partition whose loss, with a price for each run, is least. Once a later start for the last run beats an
/// earlier one, it does so for every longer prefix. So a queue holds the starts that may yet win, each with the prefix
/// from which it does (Hirschberg and Larmore, 1987). A tie goes to the earlier start.
class PricedPass {
 public:
  explicit PricedPass(const RunLosses& losses)
      : losses_(losses), least_(losses.size() + 1), starts_(least_.size()), queue_(least_.size()) {}

  Partition cheapest(double price) {
    check_stop();
    const auto size = static_cast<std::uint32_t>(losses_.size());
    front_ = back_ = 0;
    queue_[0] = {0, 0};
    for (std::uint32_t end = 1; end <= size; ++end) {
      if (front_ < back_ && queue_[front_ + 1].wins_from <= end) ++front_;
      starts_[end] = queue_[front_].start;
      least_[end] = through(starts_[end], end) + price;
      if (end < size) offer(end, price * size);
    }
    Partition found{{size}};
    for (std::uint32_t end = size; end > 0; end = starts_[end]) {
      found.cuts.push_back(starts_[end]);
      found.loss += losses_(starts_[end], end);
    }
    std::ranges::reverse(found.cuts);
    return found;
  }

 private:
  struct Candidate {
    std::uint32_t start;
    std::uint32_t wins_from;
  };

  [[nodiscard]] double through(std::uint32_t start, std::uint32_t end) const {
    return least_[start] + losses_(start, end);
  }

  /// No prefix needs to cost more than `most`. A start that does has lost, where a comparison might round to a tie.
  void offer(std::uint32_t start, double most) {
    const auto wins_at = [&](std::uint32_t end) {
      return std::min(through(start, end), most) < through(queue_[back_].start, end);
    };
    auto wins = static_cast<std::uint32_t>(losses_.size() + 1);
    while (back_ > front_ && wins_at(queue_[back_].wins_from)) wins = queue_[back_--].wins_from;
    std::uint32_t loses = std::max(queue_[back_].wins_from, start);
    // It usually wins soon after the last in the queue, or not at all.
    if (wins > losses_.size()) {
      --wins;
      if (!wins_at(wins)) return;
    }
    for (std::uint32_t step = 4; loses + step < wins; loses += step, step *= 4) {
      if (!wins_at(loses + step)) continue;
      wins = loses + step;
      break;
    }
    while (loses + 1 < wins) {
      const std::uint32_t middle = (loses + wins) / 2;
      (wins_at(middle) ? wins : loses) = middle;
    }
    queue_[++back_] = {start, wins};
  }

  const RunLosses& losses_;
  std::vector<double> least_;          ///< for each prefix
  std::vector<std::uint32_t> starts_;  ///< of its last run
  std::vector<Candidate> queue_;
  std::size_t front_ = 0;
  std::size_t back_ = 0;
};

/// From two partitions that are cheapest at one price, a third with k runs. It follows the finer one up to a run that
/// lies within a run of the coarser, and then follows that.
Partition spliced(const Partition& coarse, const Partition& fine, std::size_t k) {
  const std::size_t more = k - coarse.runs();
  std::size_t run = 0;
  while (fine.cuts[run + more + 1] > coarse.cuts[run + 1]) ++run;
  Partition made{fine.cuts};
  made.cuts.resize(run + more + 1);
  made.cuts.insert(made.cuts.end(), coarse.cuts.begin() + static_cast<std::ptrdiff_t>(run) + 1, coarse.cuts.end());
  return made;
}

/// Within a few per cent. `std::cbrt` may round differently from one machine to the next.
double rough_cube_root(double x) {
  return std::bit_cast<double>(std::bit_cast<std::uint64_t>(x) / 3 + (std::uint64_t{0x2a9f7893} << 32));
}

/// If a stretch of loss L gets j runs, they lose about L / j^2 (Panter and Dite, 1951).
double likely_price(const RunLosses& losses, std::size_t k) {
  const std::size_t stretches = std::min(2 * k, losses.size() / 2);
  double roots = 0;
  for (std::size_t s = 0; s < stretches; ++s)
    roots += rough_cube_root(losses(losses.size() * s / stretches, losses.size() * (s + 1) / stretches));
  const double each = roots / static_cast<double>(k);
  return 1.8 * each * each * each;
}

Partition optimal_partition(const RunLosses& losses, std::size_t k) {
  const auto size = static_cast<std::uint32_t>(losses.size());
  Partition coarse{{0, size}, losses(0, size)};
  if (k == 1) return coarse;
  Partition fine{std::vector<std::uint32_t>(size + 1)};
  std::iota(fine.cuts.begin(), fine.cuts.end(), 0);
  PricedPass pass(losses);
  double price = likely_price(losses, k);
  for (int guesses = 4;;) {
    Partition found = pass.cheapest(price);
    const std::size_t runs = found.runs();
    if (runs == k) {
      // A price that dwarfs the loss would have rounded it away. The loss itself is also a price for k runs.
      if (price <= 16 * found.loss || found.loss == 0) return found;
      price = found.loss;
      guesses = std::max(guesses, 1);
      continue;
    }
    // A price that dwarfs the loss may also have left a poor partition of as many runs.
    const bool is_new = (runs > coarse.runs() && runs < fine.runs()) ||
                        (runs == coarse.runs() && found.loss < coarse.loss) ||
                        (runs == fine.runs() && found.loss < fine.loss);
    if (!is_new && guesses == 0) return spliced(coarse, fine, k);
    if (is_new) (runs < k ? coarse : fine) = std::move(found);
    guesses = is_new ? std::max(guesses - 1, 0) : 0;
    // At the price at which the two cost the same, any partition that is cheaper lies between them.
    const double ratio = static_cast<double>(runs) / static_cast<double>(k);
    price = guesses > 0 ? std::min(price * ratio * ratio * ratio, coarse.loss)
                        : (coarse.loss - fine.loss) / static_cast<double>(fine.runs() - coarse.runs());
  }
}

}  // namespace

std::vector<double> optimal_means(std::span<const double> values, std::span<const double> weights, std::size_t k) {
  if (values.size() <= k) return {values.begin(), values.end()};
  const std::vector<std::uint32_t> cuts = optimal_partition(RunLosses(values, weights), k).cuts;
  std::vector<double> means(k);
  for (std::size_t j = 0; j < k; ++j)
    means[j] = mean_of_run(&values[cuts[j]], &weights[cuts[j]], cuts[j + 1] - cuts[j]);
  return means;
}

}  // namespace kmbench::engine
