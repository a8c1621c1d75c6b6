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
  explicit Best(std::size_t k) : k_(k) {}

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

  /// Once k have been offered.
  void write(const SearchRequest& request, std::size_t query) {
    if (k_ > 32) std::sort(kept_.begin(), kept_.end());
    for (std::size_t rank = 0; rank < k_; ++rank) request.write(query, rank, kept_[rank]);
  }

  void clear() {
    kept_.clear();
    worst_ = Neighbour::none();
  }

 private:
  std::size_t k_;
  std::vector<Neighbour> kept_;
  Neighbour worst_ = Neighbour::none();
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

std::unique_ptr<Index> int8_index(const IndexInput& input);
std::size_t int8_index_bytes(const Shape& shape);

}  // namespace kmbench::engine::cpu
