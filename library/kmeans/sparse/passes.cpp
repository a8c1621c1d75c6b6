#include "library/kmeans/sparse/passes.hpp"

#include <numeric>

#include "library/core/slices.hpp"
#include "library/kmeans/lowest_rows.hpp"
#include "library/kmeans/sparse/centres.hpp"

namespace kmbench::engine::sparse {
namespace {

/// Moves each row to the sums of its new cluster, from those of any old one. Each thread takes some of the clusters.
void move_rows(const JobRows& rows, const Labels* before, const Labels& labels, const SumLayout& layout, std::size_t k,
               std::uint64_t* sums) {
  const SparseRows& all = *rows.sparse();
  const Team team(rows.threads(), std::min(k, all.values.size() / 0x4000), 1);
  for_slices(team, k, [&](std::size_t part, std::size_t /*first*/, std::size_t /*last*/) {
    const auto change = [&](std::size_t i, std::size_t j, std::uint64_t sign) {
      if (j % team.parts != part) return;
      const auto add = [own = sums + j * layout.stride(), sign](std::size_t at, std::uint64_t limb) {
        own[at] += sign * limb;
      };
      const SparseRow row = all[i];
      const double weight = rows.weight(i);
      // The sums are too large for the cache, and a row's places in them are scattered.
      for (std::size_t limb = 0; limb < layout.mass_at(); limb += layout.d) {
        for (const std::uint32_t column : row.columns)
          __builtin_prefetch(sums + j * layout.stride() + limb + column, 1);
      }
      for (std::size_t at = 0; at < row.values.size(); ++at)
        layout.cut_value(weight, row.values[at], row.columns[at], add);
      layout.cut_mass(weight, add);
    };
    for (std::size_t i = 0; i < labels.n; ++i) {
      if (before != nullptr && before->at(i) == labels.at(i)) continue;
      if (before != nullptr) change(i, before->at(i), UINT64_MAX);
      change(i, labels.at(i), 1);
    }
  });
}

class SparseAssigner final : public Assigner {
 public:
  SparseAssigner(const Job& job, const JobRows& rows)
      : job_(job),
        rows_(rows),
        scorer_(job.host_centres(), job.points.d, rows.threads()),
        before_(job.labels.bytes()) {}

  void assign(const Step& step) override {
    const Labels& labels = job_.labels;
    if (!step.first) {
      scorer_.follow({job_.state.moves, job_.k});
      std::memcpy(before_.data(), labels.data, labels.bytes());
    }
    scorer_.label(*rows_.sparse(), labels);
    if (!step.summing) return;
    const Labels before{before_.data(), labels.width, labels.n};
    move_rows(rows_, step.first ? nullptr : &before, labels, *job_.layout, job_.k, job_.state.sums);
    std::fill_n(job_.state.touched, job_.k, step.first ? 1 : 0);
    for (std::size_t i = 0; i < labels.n && !step.first; ++i) {
      if (before.at(i) != labels.at(i)) job_.state.touched[before.at(i)] = job_.state.touched[labels.at(i)] = 1;
    }
  }

  [[nodiscard]] Traits traits() const override { return {.marks_touched = true}; }

 private:
  const Job& job_;
  const JobRows& rows_;
  Scorer scorer_;
  std::vector<std::byte> before_;
};

void measure(const JobRows& rows, const Centres& centres, const Labels& labels, double* distances) {
  const SparseRows& all = *rows.sparse();
  for_slices(Team(rows.threads(), all.values.size(), 0x8000), labels.n,
             [&](std::size_t /*part*/, std::size_t first, std::size_t last) {
               for (std::size_t i = first; i < last; ++i) distances[i] = centres.distance(all[i], labels.at(i));
             });
}

}  // namespace

std::unique_ptr<Assigner> make_assigner(const Job& job, const JobRows& rows) {
  return std::make_unique<SparseAssigner>(job, rows);
}

void add_rows(const JobRows& rows, const Labels& labels, const SumLayout& layout, std::size_t k, std::uint64_t* sums) {
  move_rows(rows, nullptr, labels, layout, k, sums);
}

void measure(const JobRows& rows, std::span<const double> centres, const Labels& labels, double* distances) {
  measure(rows, Centres(centres, rows.shape().d, rows.threads()), labels, distances);
}

std::vector<KeyedRow> farthest_rows(const JobRows& rows, const Job& job, std::size_t count) {
  const SparseRows& all = *rows.sparse();
  const Centres centres(job.host_centres(), all.d, rows.threads());
  std::vector<double> rough(all.size());
  measure(rows, centres, job.labels, rough.data());
  std::vector<std::size_t> order(all.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, std::greater(), [&](std::size_t i) { return rough[i]; });
  // Only those that may be among the farthest get the contract's distance.
  const double error = 0x1p-20 + static_cast<double>(all.d) * 0x1p-50;
  std::vector<KeyedRow> found;
  for (const std::size_t i : order) {
    if (found.size() == count && rough[i] * (1 + error) + 0x1p-1000 < found.back().distance) break;
    const std::size_t j = job.labels.at(i);
    const double distance = centres.exact_distance(all[i], j);
    const KeyedRow row{-distance, i, j, rows.weight(i), distance};
    bool may_take = false;
    centres.for_each_pair(all[i], j,
                          [&](double x, double c) { may_take |= job.rules.may_take(&x, &c, 1, row.weight, distance); });
    if (may_take) found.insert(std::ranges::upper_bound(found, row.rank(), {}, &KeyedRow::rank), row);
    if (found.size() > count) found.pop_back();
  }
  return found;
}

}  // namespace kmbench::engine::sparse
