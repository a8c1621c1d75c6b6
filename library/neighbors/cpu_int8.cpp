// Neighbours in many columns. The points are packed once, as the int8 scorer's centres, in stretches and in a scattered
// order. A batch of queries passes over the stretches. The scorer marks the points that may be within a query's radius,
// those are rechecked in float32, and the radius falls to the k-th least upper bound. At the end, the contract's
// formula ranks the few whose lower bound is still within it.
#include <hwy/contrib/sort/vqsort.h>

#include <numeric>

#include "library/distance/clamp.hpp"
#include "library/distance/int8_scorer.hpp"
#include "library/neighbors/cpu.hpp"

namespace kmbench::engine::cpu {
namespace {

/// A radius is only as good as the points before it, so the stretches start short and double, up to the longest.
constexpr std::size_t shortest_stretch = 64;
constexpr std::size_t longest_stretch = 1024;

struct Stretch {
  std::size_t first;
  std::size_t size;
  Int8Centres packed;
};

struct Table {
  Points points;
  int8::Scatter scatter;
  Int8Frame frame;
  int8::Bound bound;
  std::vector<Stretch> stretches;
  /// For each row, how many equal rows are known to come before it. It is empty if no row is repeated.
  std::vector<std::uint32_t> earlier_copies{};
};

/// Each entry has a row's number in its low half, and above it a hash that equal rows share.
std::vector<std::uint32_t> count_earlier_copies(const Points& points, std::span<std::uint64_t> entries) {
  const hwy::Sorter sort;
  sort(entries.data(), entries.size(), hwy::SortAscending());
  const std::size_t bytes = points.d * size_of(points.type);
  const auto row = [&](std::size_t at) {
    return static_cast<const std::byte*>(points.data) + static_cast<std::uint32_t>(entries[at]) * bytes;
  };
  std::vector<std::uint32_t> counts;
  for (std::size_t at = 1, first = 0, copies = 0; at < entries.size(); ++at) {
    if ((entries[at] ^ entries[first]) >> 32 != 0) {
      first = at;
      copies = 0;
    } else if (std::memcmp(row(at), row(first), bytes) == 0) {
      counts.resize(points.n);
      counts[static_cast<std::uint32_t>(entries[at])] = static_cast<std::uint32_t>(++copies);
    }
  }
  return counts;
}

/// The points that may be among one query's nearest.
class Contenders {
 public:
  Contenders(const Table& table, const double* query, const SearchRequest& request)
      : table_(&table),
        query_(query),
        k_(request.k),
        radius_(int8::radius_of(request.most_squared, table.frame.scale)),
        best_(k_, request.most_squared) {}

  /// At least the scaled distance to the k-th neighbour.
  [[nodiscard]] float radius() const { return radius_; }
  /// No point can beat k duplicates with lower indices.
  [[nodiscard]] bool is_closed_to(std::uint32_t row) const { return !(Neighbour{0, row} < best_.worst()); }

  void enter(std::uint32_t row, int8::Rechecked bounds) {
    if (bounds.lower > radius_) return;
    if (bounds.upper < radius_) {
      uppers_.push_back(bounds.upper);
      std::ranges::push_heap(uppers_);
      if (uppers_.size() > k_) {
        std::ranges::pop_heap(uppers_);
        uppers_.pop_back();
      }
      if (uppers_.size() == k_) radius_ = std::min(radius_, uppers_.front());
    }
    open_.push_back({bounds.lower, row});
    if (open_.size() < 2 * k_ + 64) return;
    drop_beaten();
    // Only ties keep so many within the radius.
    if (open_.size() > k_ + k_ / 2 + 32) rank();
  }

  Best& rank() {
    drop_beaten();
    table_->points.visit([&](const auto* x) { rank(x); });
    open_.clear();
    radius_ = std::min(radius_, int8::radius_of(best_.worst().squared, table_->frame.scale));
    return best_;
  }

 private:
  struct Open {
    float lower;
    std::uint32_t row;
  };

  void drop_beaten() {
    std::erase_if(open_, [&](const Open& one) { return one.lower > radius_; });
  }

  /// A sum in column order waits for each addition, so several go side by side.
  template <class T>
  void rank(const T* x) {
    constexpr std::size_t together = 6;
    const std::size_t d = table_->points.d;
    for (std::size_t first = 0; first < open_.size(); first += together) {
      std::array<const T*, together> rows{};
      for (std::size_t r = 0; r < together; ++r) rows[r] = x + open_[std::min(first + r, open_.size() - 1)].row * d;
      std::array<double, together> sums{};
      for (std::size_t c = 0; c < d; ++c) {
#pragma GCC unroll 6
        for (std::size_t r = 0; r < together; ++r) {
          const double difference = query_[c] - static_cast<double>(rows[r][c]);
          sums[r] += difference * difference;
        }
      }
      for (std::size_t r = 0; r < std::min(together, open_.size() - first); ++r)
        best_.offer({sums[r], open_[first + r].row});
    }
  }

  const Table* table_;
  const double* query_;
  std::size_t k_;
  float radius_;
  std::vector<float> uppers_;  ///< a heap of the k least
  std::vector<Open> open_;
  Best best_;
};

std::vector<double> doubles_in(const Points& rows, std::size_t first, std::size_t count) {
  return rows.visit(
      [&](const auto* x) { return std::vector<double>(x + first * rows.d, x + (first + count) * rows.d); });
}

/// Some consecutive queries, on one thread.
class Batch {
 public:
  Batch(const Table& table, const SearchRequest& request, std::size_t first, std::size_t count)
      : table_(table),
        own_first_(request.is_own ? first : table.points.n),
        k_(request.k),
        width_(table.frame.width),
        values_(doubles_in(request.queries, first, count)),
        packed_({values_.data(), Element::float64, count, table.points.d}, table.frame, 1),
        scorer_(packed_, {}),
        places_(count),
        radii_(count),
        shifted_queries_(count * width_),
        shifted_points_(group_centres * width_) {
    std::iota(places_.begin(), places_.end(), 0);
    for (std::size_t q = 0; q < count; ++q) {
      packed_.shift(q, &shifted_queries_[q * width_]);
      contenders_.emplace_back(table, &values_[q * table.points.d], request);
    }
  }

  void pass_over(const Stretch& stretch) {
    check_stop();
    std::ranges::transform(contenders_, radii_.begin(), &Contenders::radius);
    const std::span<const std::uint32_t> found = scorer_.candidates(places_, radii_, stretch.packed, table_.bound);
    const std::size_t groups = stretch.packed.groups;
    marks_.assign(found.begin(), found.end());
    wanted_.assign(groups, 0);
    for (std::size_t q = 0; q < places_.size(); ++q) {
      const std::span<std::uint32_t> own(&marks_[q * groups], groups);
      if (!packed_.terms[q].is_in_range()) std::ranges::fill(own, ~0U);
      own.back() &= ~0U >> (groups * group_centres - stretch.size);
      std::ranges::transform(own, wanted_, wanted_.begin(), std::bit_or());
    }
    if (!table_.earlier_copies.empty()) drop_late_copies(stretch);
    prefetch(stretch, 0);
    for (std::size_t group = 0; group < groups; ++group) {
      if (group + 1 < groups) prefetch(stretch, group + 1);
      recheck(stretch, group);
    }
  }

  Best& rank(std::size_t q) { return contenders_[q].rank(); }

 private:
  template <class Body>
  static void for_each_bit(std::uint32_t bits, const Body& body) {
    for (; bits != 0; bits &= bits - 1) body(static_cast<std::size_t>(std::countr_zero(bits)));
  }

  /// A tie goes to the lowest index, so of many equal rows only the first can be neighbours.
  void drop_late_copies(const Stretch& stretch) {
    for (std::size_t group = 0; group < wanted_.size(); ++group) {
      for_each_bit(wanted_[group], [&](std::size_t j) {
        if (table_.earlier_copies[table_.scatter.row(stretch.first + group * group_centres + j)] > k_)
          wanted_[group] &= ~(1U << j);
      });
    }
  }

  void prefetch(const Stretch& stretch, std::size_t group) const {
    const std::size_t bytes = table_.points.d * size_of(table_.points.type);
    for_each_bit(wanted_[group], [&](std::size_t j) {
      const char* row = static_cast<const char*>(table_.points.data) +
                        table_.scatter.row(stretch.first + group * group_centres + j) * bytes;
      for (std::size_t at = 0; at < std::min<std::size_t>(bytes, 256); at += 64) __builtin_prefetch(row + at);
    });
  }

  void recheck(const Stretch& stretch, std::size_t group) {
    std::array<std::uint32_t, group_centres> rows{};
    for_each_bit(wanted_[group], [&](std::size_t j) {
      rows[j] = table_.scatter.row(stretch.first + group * group_centres + j);
      table_.frame.shift(table_.points, rows[j], &shifted_points_[j * width_]);
    });
    for (std::size_t q = 0; q < places_.size() && wanted_[group] != 0; ++q) {
      for_each_bit(marks_[q * stretch.packed.groups + group] & wanted_[group], [&](std::size_t j) {
        if (rows[j] == own_first_ + q || contenders_[q].is_closed_to(rows[j])) return;
        const int8::PointTerms& terms = packed_.terms[q];
        int8::Rechecked bounds{0, INFINITY};
        if (terms.is_in_range())
          bounds = recheck_shifted(&shifted_queries_[q * width_], &shifted_points_[j * width_], width_, terms);
        if (!clamp::trusts(terms.squares, bounds.upper * bounds.upper)) bounds.upper = INFINITY;
        contenders_[q].enter(rows[j], bounds);
      });
    }
  }

  const Table& table_;
  std::size_t own_first_;  ///< the row that the first query is, or else one past them all
  std::size_t k_;
  std::size_t width_;
  std::vector<double> values_;
  Int8Points packed_;
  Int8Scorer scorer_;
  std::vector<std::uint32_t> places_;
  std::vector<float> radii_;
  std::vector<float> shifted_queries_;
  std::vector<float> shifted_points_;
  std::vector<std::uint32_t> marks_;
  std::vector<std::uint32_t> wanted_;  ///< for each group, the marks of any query
  std::vector<Contenders> contenders_;
};

class Int8Index final : public Index {
 public:
  explicit Int8Index(const IndexInput& input)
      : table_{input.points,
               int8::Scatter::of_rows(input.points.n),
               {input.points, input.points.type, clamp::scale_for(input.points, input.columns), input.threads},
               {},
               {}},
        threads_(input.threads) {
    const std::size_t n = input.points.n;
    const std::size_t width = table_.frame.width;
    for (std::size_t first = 0, size = 0; first < n; first += size) {
      size = std::min(std::clamp(first, shortest_stretch, longest_stretch), n - first);
      table_.stretches.push_back({first, size, Int8Centres(size, width)});
    }
    std::vector<std::uint64_t> hashed(n);
    std::vector<float> residuals(table_.stretches.size());
    for_pieces(Team(threads_, n * width, 100'000), residuals.size(), [&](std::size_t /*part*/, std::size_t at) {
      Stretch& stretch = table_.stretches[at];
      std::vector<float> shifted(width);
      std::vector<float> room(width);
      for (std::size_t j = 0; j < stretch.size; ++j) {
        table_.frame.shift(table_.points, table_.scatter.row(stretch.first + j), shifted.data());
        residuals[at] = std::max(residuals[at], stretch.packed.pack(j, shifted.data(), table_.frame, room.data()));
        const auto terms = std::bit_cast<std::uint64_t>(stretch.packed.terms[j]);
        hashed[stretch.first + j] = (terms * 0x9e3779b97f4a7c15 >> 32 << 32) | table_.scatter.row(stretch.first + j);
      }
    });
    table_.earlier_copies = count_earlier_copies(input.points, hashed);
    table_.bound = table_.frame.first_bound();
    table_.bound.residual_steps = std::ranges::max(residuals);
  }

  void search(const SearchRequest& request) const override {
    const std::size_t n = request.queries.n;
    // A product takes a whole panel of queries, and a whole block of columns.
    if ((n + 3) * table_.points.d <= 3 * table_.frame.width) return scan_points(table_.points, request, threads_);
    const std::size_t panels = (n + panel_points - 1) / panel_points;
    const Team team(threads_, panels * table_.points.n * table_.frame.width, 200'000);
    if (2 * panels <= team.parts) return search_in_shares(request, team, panels);
    // As many batches for each thread.
    const std::size_t most = Int8Scorer::batch_panels(table_.frame.width) * team.parts;
    const std::size_t batches = std::min(panels, (panels + most - 1) / most * team.parts);
    for_pieces(team, batches, [&](std::size_t /*part*/, std::size_t at) {
      const std::size_t first = panels * at / batches * panel_points;
      const std::size_t count = std::min(n, panels * (at + 1) / batches * panel_points) - first;
      Batch batch(table_, request, first, count);
      for (const Stretch& stretch : table_.stretches) batch.pass_over(stretch);
      for (std::size_t q = 0; q < count; ++q) batch.rank(q).write(request, first + q);
    });
  }

 private:
  /// With too few queries to go round, the threads share out the stretches.
  void search_in_shares(const SearchRequest& request, const Team& team, std::size_t panels) const {
    const std::size_t n = request.queries.n;
    const std::size_t shares = team.parts / panels;
    std::vector<Best> found(shares * n, Best(request.k));
    for_pieces(team, panels * shares, [&](std::size_t /*part*/, std::size_t piece) {
      const std::size_t first = piece / shares * panel_points;
      const std::size_t count = std::min(panel_points, n - first);
      Batch batch(table_, request, first, count);
      for (std::size_t at = piece % shares; at < table_.stretches.size(); at += shares)
        batch.pass_over(table_.stretches[at]);
      for (std::size_t q = 0; q < count; ++q) found[(first + q) * shares + piece % shares] = std::move(batch.rank(q));
    });
    for (std::size_t q = 0; q < n; ++q) {
      for (std::size_t share = 1; share < shares; ++share) found[q * shares].take_from(found[q * shares + share]);
      found[q * shares].write(request, q);
    }
  }

  Table table_;
  int threads_;
};

}  // namespace

std::unique_ptr<Index> int8_index(const IndexInput& input) { return std::make_unique<Int8Index>(input); }

std::size_t int8_index_bytes(const Shape& shape) {
  const std::size_t width = int8::padded_columns(shape.d);
  const std::size_t in_batches =
      std::min(shape.asked() + panel_points, Int8Scorer::batch_panels(width) * panel_points) *
      static_cast<std::size_t>(shape.threads);
  return (shape.n + group_centres) * (width + 28) + in_batches * (18 * width + 100 * shape.k + 2048);
}

}  // namespace kmbench::engine::cpu
