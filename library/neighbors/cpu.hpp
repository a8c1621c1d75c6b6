// The parts of the CPU's indexes.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "library/core/scratch.hpp"
#include "library/neighbors/cpu_tree.hpp"
#include "library/neighbors/index.hpp"

namespace kmbench::engine::cpu {

/// The k nearest of those offered.
class Best {
 public:
  explicit Best(std::size_t k, double most_squared = INFINITY) : k_(k), limit_{most_squared, Neighbour::none().index} {}

  /// What an offer must be less than.
  [[nodiscard]] const Neighbour& worst() const { return worst_; }

  void offer(const Neighbour& found) {
    if (!(found < worst_)) return;
    kept_.push_back(found);
    // A short list stays in order. A long one is cut back only once it has doubled.
    if (k_ <= 32) {
      auto place = kept_.end() - 1;
      for (; place != kept_.begin() && found < place[-1]; --place) *place = place[-1];
      *place = found;
      if (kept_.size() < k_) return;
    } else {
      if (kept_.size() != k_ && kept_.size() < 2 * k_) return;
      std::nth_element(kept_.begin(), kept_.begin() + static_cast<std::ptrdiff_t>(k_ - 1), kept_.end());
    }
    kept_.resize(k_);
    worst_ = kept_.back();
  }

  void take_from(const Best& other) {
    for (const Neighbour& found : other.kept_) offer(found);
  }

  void write(const SearchRequest& request, std::size_t query) {
    if (k_ > 32) std::sort(kept_.begin(), kept_.end());
    for (std::size_t rank = 0; rank < std::min(k_, kept_.size()); ++rank) request.write(query, rank, kept_[rank]);
    if (kept_.size() < k_) request.distances[query * k_ + kept_.size()] = INFINITY;
  }

  void clear() {
    kept_.clear();
    worst_ = limit_;
  }

 private:
  std::size_t k_;
  std::vector<Neighbour> kept_;
  Neighbour limit_;
  Neighbour worst_ = limit_;
};

/// The points' indices, in the low half of each entry, in an order that keeps near points together.
Scratch<std::uint64_t> spatial_order(const Points& points, std::span<const ColumnRange> columns, int threads);

/// For the points of some leaves: one Euclidean neighbour each.
void search_one_each(const BoxTree<float>& tree, std::size_t first, std::size_t last, const SearchRequest& request);
void search_one_each(const BoxTree<double>& tree, std::size_t first, std::size_t last, const SearchRequest& request);
/// The same for any k and metric.
void search_k_each(const BoxTree<float>& tree, std::size_t first, std::size_t last, const SearchRequest& request);
void search_k_each(const BoxTree<double>& tree, std::size_t first, std::size_t last, const SearchRequest& request);

/// Offers the points that may be nearest to one query, but for the index `self`. It ends early after `most` leaves, and
/// returns how many it has read.
std::size_t search_for(const BoxTree<float>& tree, const double* query, std::uint32_t self, Best& best,
                       std::size_t most = SIZE_MAX);
std::size_t search_for(const BoxTree<double>& tree, const double* query, std::uint32_t self, Best& best,
                       std::size_t most = SIZE_MAX);

/// Compares the queries with every point, so many at a time.
void scan_points(const Points& points, const SearchRequest& request, int threads);
inline constexpr std::size_t most_scanning_queries = 96;

std::unique_ptr<Index> int8_index(const IndexInput& input);
std::size_t int8_index_bytes(const Shape& shape);

}  // namespace kmbench::engine::cpu
