// Each query asks for some neighbours, and for eight times as many for as long as the last of them is within the
// radius.
#include "library/neighbors/radius.hpp"

#include <fmt/core.h>

#include <numeric>

namespace kmbench::engine {
namespace {

/// At least the squared distance of any point that is reported to be within the radius.
double most_squared_for(double radius, Metric metric) {
  if (metric == Metric::cosine && radius >= 2) return INFINITY;
  const double squared = radius * (metric == Metric::euclidean ? radius : 1) * (metric == Metric::cosine ? 2 : 1);
  return squared * (1 + 0x1p-50) + 0x1p-1070;
}

/// Each query's neighbours, in the order in which the queries are settled.
class Lists {
 public:
  explicit Lists(std::size_t queries) : places_(queries), found_{std::vector<std::size_t>(queries + 1)} {}

  [[nodiscard]] std::size_t size() const { return found_.neighbours.size(); }

  void add(std::size_t query, std::span<const std::uint32_t> neighbours, std::span<const double> distances) {
    places_[query] = size();
    found_.starts[query + 1] = neighbours.size();
    found_.neighbours.insert(found_.neighbours.end(), neighbours.begin(), neighbours.end());
    found_.distances.insert(found_.distances.end(), distances.begin(), distances.end());
  }

  RadiusResult finish() && {
    std::vector<std::size_t>& starts = found_.starts;
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    const auto reorder = [&]<class T>(std::vector<T>& values) {
      std::vector<T> ordered(values.size());
      for (std::size_t q = 0; q < places_.size(); ++q)
        std::copy_n(values.data() + places_[q], starts[q + 1] - starts[q], ordered.data() + starts[q]);
      values = std::move(ordered);
    };
    if (!std::equal(places_.begin(), places_.end(), starts.begin())) {
      reorder(found_.neighbours);
      reorder(found_.distances);
    }
    return std::move(found_);
  }

 private:
  std::vector<std::size_t> places_;
  RadiusResult found_;
};

}  // namespace

RadiusResult search_within(const DistanceIndex& index, const Prepared& queries, double radius, std::size_t spare) {
  Lists lists(queries.points().n);
  std::vector<std::size_t> open(queries.points().n);
  std::iota(open.begin(), open.end(), 0);
  // The CPU spends nothing on the part of a list that lies beyond the radius.
  for (std::size_t wanted = index.context().backend() == Backend::cpu ? 2048 : 128; !open.empty(); wanted *= 8) {
    const std::size_t k = std::min(wanted, index.size());
    const std::size_t step = std::clamp<std::size_t>(most_listed_at_once / k, 1, open.size());
    const auto neighbours = scratch<std::uint32_t>(step * k);
    const auto distances = scratch<double>(step * k);
    std::vector<std::size_t> left;
    for (std::size_t done = 0; done < open.size(); done += step) {
      const auto rows = std::span(open).subspan(done, std::min(step, open.size() - done));
      const NearestAnswer near{{neighbours.get(), rows.size() * k}, {distances.get(), rows.size() * k}};
      RowSubset(index.context(), queries, {rows.begin(), rows.end()}, index.threads()).use([&](Prepared& asked) {
        index.search(asked, k, near, most_squared_for(radius, index.metric()));
      });
      for (std::size_t at = 0; at < rows.size(); ++at) {
        std::size_t count = 0;
        while (count < k && near.distances[at * k + count] <= radius) ++count;
        if (count == k && k < index.size()) {
          left.push_back(rows[at]);
        } else {
          lists.add(rows[at], near.neighbours.subspan(at * k, count), near.distances.subspan(at * k, count));
        }
      }
      if (lists.size() + left.size() * k > most_radius_neighbours + spare) {
        throw InputError(
            fmt::format("the radius {} holds over {} neighbours in all, which is the limit of one search; "
                        "choose a smaller radius, or give fewer queries at a time",
                        radius, most_radius_neighbours));
      }
    }
    open = std::move(left);
  }
  return std::move(lists).finish();
}

}  // namespace kmbench::engine
