// Successive shortest paths, on a graph whose nodes are the clusters alone. Every point always has the choice that is
// cheapest with the clusters' prices added, so the assignment is the cheapest for the sizes that it has. An edge from
// one cluster to another holds a heap of the points that could make that move. A cluster with too many points sends one
// along the cheapest chain of moves to a cluster with room, and the prices rise so that the chain costs nothing. One
// with too few then draws points in the same way.
//
// A cluster's quota is the size that its price allows: the most if that is positive, the least if it is negative, and
// any if it is 0. Once each has its quota, no other sizes within the bounds are cheaper either.
#include "library/kmeans/bounded/transport.hpp"

#include <cmath>
#include <numeric>
#include <stdexcept>
#include <tuple>
#include <utility>

#include "library/core/slices.hpp"

namespace kmbench::engine {
namespace {

class Transport {
 public:
  Transport(const Choices& choices, SizeBounds bounds, std::span<const std::uint8_t> capped, std::span<double> prices)
      : choices_(choices),
        least_(bounds.least),
        prices_(prices),
        places_(choices.points()),
        labels_(choices.points()),
        clusters_(prices.size()),
        reached_(prices.size()) {
    for (std::size_t j = 0; j < clusters_.size(); ++j)
      clusters_[j].most = capped.empty() || capped[j] != 0 ? std::min(bounds.most, choices.points()) : SIZE_MAX;
  }

  std::vector<std::uint8_t> solve(int threads) && {
    // Prices from before the centres moved far are worse than none.
    const std::vector<double> given(prices_.begin(), prices_.end());
    std::size_t off = choose(threads);
    if (off > places_.size() / 16) {
      std::ranges::fill(prices_, 0);
      if (choose(threads) > off) std::ranges::copy(given, prices_.begin());
      off = choose(threads);
    }
    if (off == 0) return std::move(places_);
    link(threads);
    balance<true>();
    balance<false>();
    // Rounding must not leave a price with a sign that the size does not bear out.
    for (std::size_t j = 0; j < clusters_.size(); ++j) {
      if (clusters_[j].size < clusters_[j].most) prices_[j] = std::min(prices_[j], 0.0);
      if (clusters_[j].size > least_) prices_[j] = std::max(prices_[j], 0.0);
    }
    return std::move(places_);
  }

 private:
  struct Move {
    double extra;  ///< cost, without the prices
    std::uint32_t point;

    /// For a heap with the cheapest on top.
    bool operator<(const Move& other) const { return std::tie(extra, point) > std::tie(other.extra, other.point); }
  };

  struct Cluster {
    std::size_t size = 0;
    std::size_t quota = 0;
    std::size_t most = 0;
    // For each edge that leaves it. A heap may hold points that have left, but not on top.
    std::vector<std::uint32_t> targets;
    std::vector<double> cheapest;
    std::vector<std::vector<Move>> heaps;
    /// The edges that come in, as their clusters and their places there.
    std::vector<std::pair<std::uint32_t, std::uint32_t>> sources;
  };

  /// By the present search.
  struct Reached {
    double distance = HUGE_VAL;
    std::uint32_t from = 0;
    std::uint32_t edge = 0;
  };

  /// Gives each point its cheapest choice. Returns how far the sizes are from their quotas.
  std::size_t choose(int threads) {
    for_slices(Team(threads, choices_.costs.size(), 0x8000), places_.size(),
               [&](std::size_t /*part*/, std::size_t first, std::size_t last) {
                 for (std::size_t i = first; i < last; ++i) {
                   double least = HUGE_VAL;
                   for (std::size_t at = i * choices_.each; at < (i + 1) * choices_.each; ++at) {
                     const std::uint32_t j = choices_.clusters[at];
                     if (j == Choices::none || choices_.costs[at] + prices_[j] >= least) continue;
                     least = choices_.costs[at] + prices_[j];
                     labels_[i] = j;
                     places_[i] = static_cast<std::uint8_t>(at - i * choices_.each);
                   }
                 }
               });
    for (Cluster& own : clusters_) own.size = 0;
    for (const std::uint32_t j : labels_) ++clusters_[j].size;
    std::size_t off = 0;
    for (std::size_t j = 0; j < clusters_.size(); ++j) {
      clusters_[j].quota = std::clamp(clusters_[j].size, prices_[j] > 0 ? clusters_[j].most : least_,
                                      prices_[j] < 0 ? least_ : clusters_[j].most);
      off += std::max(clusters_[j].size, clusters_[j].quota) - std::min(clusters_[j].size, clusters_[j].quota);
    }
    return off;
  }

  /// Calls body(cluster, move) for each of a point's other choices.
  template <class Body>
  void for_each_move(std::uint32_t point, const Body& body) const {
    const std::size_t first = point * choices_.each;
    for (std::size_t at = first; at < first + choices_.each; ++at) {
      if (at != first + places_[point] && choices_.clusters[at] != Choices::none)
        body(choices_.clusters[at], Move{choices_.costs[at] - choices_.costs[first + places_[point]], point});
    }
  }

  void link(int threads) {
    std::vector<std::vector<std::uint32_t>> members(clusters_.size());
    for (std::uint32_t i = 0; i < labels_.size(); ++i) members[labels_[i]].push_back(i);
    for_slices(Team(threads, choices_.costs.size(), 0x4000), clusters_.size(),
               [&](std::size_t /*part*/, std::size_t first, std::size_t last) {
                 std::vector<std::vector<Move>> moves(clusters_.size());
                 for (std::size_t j = first; j < last; ++j) {
                   Cluster& own = clusters_[j];
                   for (const std::uint32_t i : members[j]) {
                     for_each_move(i, [&](std::uint32_t target, Move move) {
                       if (moves[target].empty()) own.targets.push_back(target);
                       moves[target].push_back(move);
                     });
                   }
                   for (const std::uint32_t target : own.targets) {
                     std::vector<Move>& heap = own.heaps.emplace_back(moves[target]);
                     moves[target].clear();
                     std::make_heap(heap.begin(), heap.end());
                     own.cheapest.push_back(heap.front().extra);
                   }
                 }
               });
    for (std::uint32_t j = 0; j < clusters_.size(); ++j) {
      edges_ += clusters_[j].targets.size();
      for (std::uint32_t edge = 0; edge < clusters_[j].targets.size(); ++edge)
        clusters_[clusters_[j].targets[edge]].sources.emplace_back(j, edge);
    }
  }

  /// It is made if there is none.
  std::uint32_t edge_between(std::uint32_t from, std::uint32_t to) {
    Cluster& own = clusters_[from];
    const auto edge = static_cast<std::uint32_t>(std::ranges::find(own.targets, to) - own.targets.begin());
    if (edge < own.targets.size()) return edge;
    own.targets.push_back(to);
    own.cheapest.push_back(HUGE_VAL);
    own.heaps.emplace_back();
    clusters_[to].sources.emplace_back(from, edge);
    return edge;
  }

  void move_along(std::uint32_t from, std::uint32_t edge) {
    const std::uint32_t to = clusters_[from].targets[edge];
    const std::uint32_t point = clusters_[from].heaps[edge].front().point;
    labels_[point] = to;
    for_each_move(point, [&](std::uint32_t target, Move /*move*/) {
      const std::uint32_t own = edge_between(from, target);
      std::vector<Move>& heap = clusters_[from].heaps[own];
      for (; !heap.empty() && labels_[heap.front().point] != from; heap.pop_back())
        std::pop_heap(heap.begin(), heap.end());
      clusters_[from].cheapest[own] = heap.empty() ? HUGE_VAL : heap.front().extra;
    });
    const auto listed = std::span(choices_.clusters).subspan(point * choices_.each, choices_.each);
    places_[point] = static_cast<std::uint8_t>(std::ranges::find(listed, to) - listed.begin());
    for_each_move(point, [&](std::uint32_t target, Move move) {
      const std::uint32_t own = edge_between(to, target);
      std::vector<Move>& heap = clusters_[to].heaps[own];
      heap.push_back(move);
      std::push_heap(heap.begin(), heap.end());
      clusters_[to].cheapest[own] = heap.front().extra;
    });
    --clusters_[from].size;
    ++clusters_[to].size;
  }

  template <bool Sends>
  [[nodiscard]] bool is_off_quota(std::uint32_t j) const {
    return Sends ? clusters_[j].size > clusters_[j].quota : clusters_[j].size < clusters_[j].quota;
  }

  /// What it costs to end a chain at a cluster: nothing if that is off its quota the other way, or else to bring its
  /// price to 0.
  template <bool Sends>
  [[nodiscard]] double ending_cost(std::uint32_t j) const {
    if (is_off_quota<!Sends>(j)) return 0;
    if (clusters_[j].quota == (Sends ? clusters_[j].most : least_)) return HUGE_VAL;
    return std::max(Sends ? -prices_[j] : prices_[j], 0.0);
  }

  /// Returns whether that is the shortest way to the cluster so far.
  bool reach(std::uint32_t j, Reached way) {
    if (way.distance >= reached_[j].distance) return false;
    if (reached_[j].distance == HUGE_VAL) seen_.push_back(j);
    reached_[j] = way;
    queue_.emplace_back(-way.distance, j);
    std::ranges::push_heap(queue_);
    return true;
  }

  /// One step of Dijkstra's search, along the edges or against them. It calls offer(cluster, way) for each edge of the
  /// nearest cluster in the queue, and returns that cluster, or `none` if the entry was out of date.
  template <bool Along, class Offer>
  std::uint32_t expand(const Offer& offer) {
    std::ranges::pop_heap(queue_);
    const auto [negated, j] = queue_.back();
    queue_.pop_back();
    if (-negated > reached_[j].distance) return Choices::none;
    const Cluster& own = clusters_[j];
    work_ += Along ? own.targets.size() : own.sources.size();
    for (std::uint32_t edge = 0; Along && edge < own.targets.size(); ++edge) {
      const std::uint32_t to = own.targets[edge];
      offer(to, Reached{std::max(own.cheapest[edge] + prices_[to] - prices_[j], 0.0) - negated, j, edge});
    }
    for (std::size_t at = 0; !Along && at < own.sources.size(); ++at) {
      const auto [from, edge] = own.sources[at];
      offer(from,
            Reached{std::max(clusters_[from].cheapest[edge] + prices_[j] - prices_[from], 0.0) - negated, j, edge});
    }
    return j;
  }

  void forget_search() {
    for (const std::uint32_t j : seen_) reached_[j].distance = HUGE_VAL;
    seen_.clear();
    queue_.clear();
  }

  /// Changes the prices so that every cluster's cheapest chain costs nothing. The next searches then go straight there.
  template <bool Sends>
  void aim(std::size_t origins) {
    check_stop();
    for (std::uint32_t j = 0; j < clusters_.size(); ++j) reach(j, {ending_cost<Sends>(j)});
    double farthest = 0;
    while (!queue_.empty() && origins > 0) {
      const std::uint32_t j = expand<!Sends>([&](std::uint32_t next, Reached way) { reach(next, way); });
      if (j == Choices::none || !is_off_quota<Sends>(j)) continue;
      farthest = reached_[j].distance;
      --origins;
    }
    for (std::size_t j = 0; j < clusters_.size(); ++j)
      prices_[j] += (Sends ? 1 : -1) * std::min(reached_[j].distance, farthest);
    forget_search();
    work_ = 0;
  }

  /// Brings a cluster one nearer to its quota.
  template <bool Sends>
  void shift(std::uint32_t origin) {
    double cost = HUGE_VAL;
    std::uint32_t end = origin;
    const auto offer = [&](std::uint32_t j, Reached way) {
      if (way.distance >= cost || !reach(j, way) || way.distance + ending_cost<Sends>(j) >= cost) return;
      cost = way.distance + ending_cost<Sends>(j);
      end = j;
    };
    for (offer(origin, {0}); !queue_.empty() && -queue_.front().first < cost;) expand<Sends>(offer);
    if (cost == HUGE_VAL) throw std::logic_error("no assignment among the choices meets the bounds");
    if (!is_off_quota<!Sends>(end)) Sends ? ++clusters_[end].quota : --clusters_[end].quota;
    // Each cluster gives its point before it gets one, so that the edges are still those of the search.
    chain_.clear();
    for (std::uint32_t j = end; j != origin; j = reached_[j].from)
      chain_.emplace_back(Sends ? reached_[j].from : j, reached_[j].edge);
    if (!Sends) std::ranges::reverse(chain_);
    for (const auto& [from, edge] : chain_) move_along(from, edge);
    for (const std::uint32_t j : seen_) prices_[j] += (Sends ? 1 : -1) * std::max(cost - reached_[j].distance, 0.0);
    forget_search();
  }

  /// The clusters take turns.
  template <bool Sends>
  void balance() {
    std::vector<std::uint32_t> open(clusters_.size());
    std::iota(open.begin(), open.end(), 0);
    std::erase_if(open, [&](std::uint32_t j) { return !is_off_quota<Sends>(j); });
    for (; !open.empty(); std::erase(open, Choices::none)) {
      check_stop();
      std::size_t origins = open.size();
      for (std::uint32_t& j : open) {
        if (work_ > 2 * edges_) aim<Sends>(origins);
        shift<Sends>(j);
        if (is_off_quota<Sends>(j)) continue;
        j = Choices::none;
        --origins;
      }
    }
  }

  const Choices& choices_;
  std::size_t least_;
  std::span<double> prices_;
  std::vector<std::uint8_t> places_;
  std::vector<std::uint32_t> labels_;
  std::vector<Cluster> clusters_;
  std::size_t edges_ = 0;
  std::size_t work_ = 0;  ///< edges that the searches have read since the last aim

  std::vector<Reached> reached_;
  std::vector<std::uint32_t> seen_;
  std::vector<std::pair<double, std::uint32_t>> queue_;  ///< a heap, by minus the distance
  std::vector<std::pair<std::uint32_t, std::uint32_t>> chain_;
};

}  // namespace

std::vector<std::uint8_t> cheapest_assignment(const Choices& choices, SizeBounds bounds,
                                              std::span<const std::uint8_t> capped, std::span<double> prices,
                                              int threads) {
  return Transport(choices, bounds, capped, prices).solve(threads);
}

}  // namespace kmbench::engine
