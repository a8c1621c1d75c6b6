// A point's choices are its nearest centres and the cluster that it is in. So some assignment among the choices meets
// the bounds, and the inertia never rises. The host finds the cheapest, which puts a price on each cluster. Where the
// bounds drive points past their nearest centres, they also get those that are cheapest with the prices.
//
// The lists come from an exact neighbour search among the centres, in which the root of each price is one more column.
// That and the assignment give the same bits on any device.
#include "library/kmeans/bounded/balancer.hpp"

#include "library/core/unit_length.hpp"
#include "library/neighbors/product_kernels.hpp"
#include "library/neighbors/search.hpp"

namespace kmbench::engine {
namespace {

constexpr std::size_t nearest_choices = 8;
constexpr std::size_t priced_choices = 4;

class ListBalancer final : public Balancer {
 public:
  explicit ListBalancer(const Balance& balance)
      : job_(balance.job),
        points_(balance.points),
        bounds_(balance.bounds),
        capped_(balance.capped),
        prices_(balance.prices),
        labels_(balance.labels),
        threads_(job_.kernels->threads()),
        n_(points_.points().n),
        lists_all_(job_.k <= most_listed_centres),
        nearest_(lists_all_ ? job_.k : nearest_choices),
        choices_{lists_all_ ? job_.k : nearest_choices + priced_choices + 1} {
    choices_.clusters.resize(n_ * choices_.each, Choices::none);
    choices_.costs.resize(choices_.clusters.size());
  }

  void balance(bool is_last) override {
    // The centres move less and less, so the lists last longer and longer. New ones have the last word.
    const bool keeps_lists = !is_last && !lists_all_ && !std::has_single_bit(++rounds_);
    if (keeps_lists) measure_choices();
    if (!keeps_lists || improve() == 0) assign_afresh(is_last ? 8 : 1);
  }

 private:
  [[nodiscard]] std::span<std::uint32_t> list_of(std::size_t i) {
    return std::span(choices_.clusters).subspan(i * choices_.each, choices_.each);
  }
  double& cost(std::size_t i, std::size_t place) { return choices_.costs[i * choices_.each + place]; }

  /// Puts a cluster in a point's list, unless it stands earlier. Returns its place.
  std::size_t enter(std::size_t i, std::size_t place, std::uint32_t cluster, double distance) {
    const std::span<std::uint32_t> list = list_of(i);
    list[place] = cluster;
    cost(i, place) = distance;
    const auto first = static_cast<std::size_t>(std::ranges::find(list, cluster) - list.begin());
    if (first < place) list[place] = Choices::none;
    return first;
  }

  void assign_afresh(int most_passes) {
    list_nearest();
    const bool is_first = labels_.empty();
    if (is_first) deal();
    const std::vector<double> own = lists_all_ ? std::vector<double>() : distances_from(labels_);
    const bool has_strayed = !is_first && has_strays();
    for (std::size_t i = 0; i < n_ && !lists_all_; ++i) {
      std::fill(list_of(i).begin() + nearest_choices, list_of(i).end(), Choices::none);
      enter(i, choices_.each - 1, labels_[i], own[i]);
    }
    if (has_strayed) list_priced();
    improve();
    for (int pass = 1; pass < most_passes && has_strays(); ++pass) {
      list_priced();
      if (improve() < 0x1p-10) break;
    }
  }

  /// Whether a point is in none of its nearest clusters.
  bool has_strays() {
    for (std::size_t i = 0; i < n_; ++i) {
      if (std::ranges::count(list_of(i).first(nearest_), labels_[i]) == 0) return true;
    }
    return false;
  }

  NearestResult search(Prepared& points, std::span<const double> centres, std::size_t count) const {
    const std::unique_ptr<Prepared> table =
        job_.context->prepare(view_of(points_of(centres, points.points().d)), threads_);
    NearestResult found({.points = points.points(), .k = count});
    DistanceIndex(*job_.context, *table, {Metric::sqeuclidean}, threads_).search(points, count, found);
    return found;
  }

  void list_nearest() {
    const NearestResult found = search(points_, job_.host_centres(), nearest_);
    for (std::size_t i = 0; i < n_; ++i) {
      std::copy_n(&found.neighbours[i * nearest_], nearest_, list_of(i).begin());
      std::copy_n(&found.distances[i * nearest_], nearest_, &cost(i, 0));
    }
  }

  void list_priced() {
    const std::size_t d = job_.points.d;
    const double lowest = std::ranges::min(prices_);
    std::vector<double> table(job_.k * (d + 1));
    const auto root = [&](std::size_t j) -> double& { return table[j * (d + 1) + d]; };
    for (std::size_t j = 0; j < job_.k; ++j) {
      std::ranges::copy(job_.host_centres().subspan(j * d, d), &table[j * (d + 1)]);
      root(j) = std::min(std::sqrt(prices_[j] - lowest), max_magnitude);
    }
    if (!padded_)
      padded_.emplace(*job_.context, points_.points(), std::vector<double>(n_), unit_type(job_.points.type), threads_);
    const NearestResult found = search(padded_->data(), table, priced_choices);
    for (std::size_t i = 0; i < n_; ++i) {
      const double own = cost(i, place_of_label(i));
      for (std::size_t at = 0; at < priced_choices; ++at) {
        const std::uint32_t j = found.neighbours[i * priced_choices + at];
        // Beside a vast price the distance is lost in the rounding, so it is taken to be the most that it can be.
        const double priced = found.distances[i * priced_choices + at];
        enter(i, nearest_choices + at, j, priced * (1 + 0x1p-51) - root(j) * root(j));
      }
      cost(i, enter(i, choices_.each - 1, labels_[i], own)) = own;
    }
  }

  std::size_t place_of_label(std::size_t i) {
    return static_cast<std::size_t>(std::ranges::find(list_of(i), labels_[i]) - list_of(i).begin());
  }

  /// Squared.
  std::vector<double> distances_from(std::span<std::uint32_t> clusters) const {
    RowKernels& kernels = *job_.kernels;
    const SharedInput labels = kernels.share(clusters.data(), clusters.size_bytes());
    const Buffer found = kernels.allocate(n_ * sizeof(double));
    const Labels own{const_cast<void*>(labels.get()), sizeof clusters[0], n_};  // NOLINT(*-const-cast)
    kernels.measure({0, points_.points(), job_.state.centres, own}, Adding::in_order,
                    static_cast<double*>(found.get()));
    std::vector<double> distances(n_);
    kernels.download(distances.data(), found.get(), n_ * sizeof(double));
    return distances;
  }

  /// After the centres have moved.
  void measure_choices() {
    std::vector<std::uint32_t> clusters(n_);
    for (std::size_t place = 0; place < choices_.each; ++place) {
      for (std::size_t i = 0; i < n_; ++i) clusters[i] = list_of(i)[place];
      if (std::ranges::min(clusters) == Choices::none) continue;
      std::ranges::replace(clusters, Choices::none, 0U);
      const std::vector<double> distances = distances_from(clusters);
      for (std::size_t i = 0; i < n_; ++i) cost(i, place) = distances[i];
    }
  }

  /// Any labels that meet the bounds. They follow the lists while those have room.
  void deal() {
    std::vector<std::size_t> room(job_.k, n_ / job_.k);
    std::fill_n(room.begin(), n_ % job_.k, n_ / job_.k + 1);
    for (std::size_t j = 0; j < capped_.size(); ++j) room[j] = capped_[j] != 0 ? bounds_.most : n_;
    labels_.assign(n_, Choices::none);
    for (std::size_t place = 0; place < nearest_; ++place) {
      for (std::size_t i = 0; i < n_; ++i) {
        const std::uint32_t j = list_of(i)[place];
        if (labels_[i] == Choices::none && room[j] > 0) --room[labels_[i] = j];
      }
    }
    std::uint32_t next = 0;
    for (std::uint32_t& label : labels_) {
      if (label != Choices::none) continue;
      while (room[next] == 0) ++next;
      --room[label = next];
    }
  }

  /// Returns the share of the inertia that it saves.
  double improve() {
    const std::vector<std::uint8_t> places = cheapest_assignment(choices_, bounds_, capped_, prices_, threads_);
    double total = 0;
    double saved = 0;
    double noise = 0;
    const double rounding = mean_rounding(job_.rules.cosine ? Metric::cosine : Metric::euclidean);
    std::vector<double> blurs(job_.k);
    for (std::size_t j = 0; j < job_.k; ++j)
      blurs[j] = squared_length(&job_.host_centres()[j * job_.points.d], job_.points.d, rounding);
    for (std::size_t i = 0; i < n_; ++i) {
      const std::size_t before = place_of_label(i);
      total += cost(i, before);
      noise += places[i] != before ? 0x1p-40 * cost(i, before) + blurs[labels_[i]] : 0;
      saved += cost(i, before) - cost(i, places[i]);
    }
    // Points that tie, but for the rounding of costs and means, could otherwise change places for ever.
    if (saved <= noise) return 0;
    for (std::size_t i = 0; i < n_; ++i) labels_[i] = list_of(i)[places[i]];
    return saved / total;
  }

  const Job& job_;
  Prepared& points_;
  SizeBounds bounds_;
  std::span<const std::uint8_t> capped_;
  std::vector<double>& prices_;
  std::vector<std::uint32_t>& labels_;
  int threads_;
  std::size_t n_;
  bool lists_all_;
  std::size_t nearest_;  ///< centres in a point's list
  std::size_t rounds_ = 0;
  Choices choices_;
  std::optional<LengthenedRows> padded_;  ///< with a column of zeros
};

}  // namespace

std::unique_ptr<Balancer> make_balancer(const Balance& balance) { return std::make_unique<ListBalancer>(balance); }

}  // namespace kmbench::engine
