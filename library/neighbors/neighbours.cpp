// A mask keeps the rows' order, so ties fall as they would among all the rows.
#include "library/neighbors/neighbours.hpp"

#include <fmt/core.h>

#include "library/neighbors/radius.hpp"

namespace kmbench::engine {

Neighbours::Neighbours(ContextState& context, Prepared& data, const IndexOptions& options, int threads)
    : data_(data), allowed_count_(count_allowed(options.mask, data.points().n)) {
  const auto build = [&](Prepared& rows) {
    if (options.metric == Metric::inner_product) {
      by_product_.emplace(context, rows, options, threads);
    } else {
      by_distance_.emplace(context, rows, options, threads);
    }
  };
  if (allowed_count_ == data.points().n) {
    build(data);
    return;
  }
  if (allowed_count_ == 0) throw InputError("the mask allows no row");
  std::vector<std::size_t> rows(allowed_count_);
  for (std::size_t i = 0, at = 0; at < rows.size(); ++i) {
    rows[at] = i;
    at += options.mask[i] != 0 ? 1U : 0U;
  }
  allowed_.emplace(context, data, std::move(rows), threads).use(build);
}

void Neighbours::renumber(std::span<std::uint32_t> neighbours) const {
  if (!allowed_) return;
  for (std::uint32_t& neighbour : neighbours) neighbour = static_cast<std::uint32_t>(allowed_->row(neighbour));
}

void Neighbours::search_on_host(Prepared& queries, std::size_t k, const NearestAnswer& answer) const {
  by_product_ ? by_product_->search(queries, k, answer) : by_distance_->search(queries, k, answer);
  renumber(answer.neighbours);
}

void Neighbours::search(Prepared* queries, std::size_t k, DeviceOutput& answer) const {
  require_enough_allowed(allowed_count_, k, queries != nullptr);
  if (by_distance_ && !allowed_) return by_distance_->search(queries, k, answer);
  const NearestAnswer& host = answer.on_host();
  if (queries != nullptr) return search_on_host(*queries, k, host);
  // Of one more neighbour than is wanted, a point leaves out itself or the last.
  const NearestResult more({.points = data_.points(), .k = k + 1});
  search_on_host(data_, k + 1, more);
  for (std::size_t i = 0, to = 0; i < data_.points().n; ++i) {
    for (std::size_t from = i * (k + 1); to < (i + 1) * k; ++from) {
      if (more.neighbours[from] == i) continue;
      host.neighbours[to] = more.neighbours[from];
      host.distances[to++] = more.distances[from];
    }
  }
}

RadiusResult Neighbours::search_within(const Prepared* queries, double radius) const {
  if (!by_distance_) throw InputError("an inner product is not a distance, so it has no radius; ask for k neighbours");
  if (!(radius >= 0)) throw InputError(fmt::format("the radius is {}; it must be 0 or more", radius));
  const std::size_t selves = queries != nullptr ? 0 : allowed_count_;
  RadiusResult found = engine::search_within(*by_distance_, queries != nullptr ? *queries : data_,
                                             std::min(radius, std::numeric_limits<double>::max()), selves);
  renumber(found.neighbours);
  if (queries != nullptr) return found;
  std::size_t to = 0;
  for (std::size_t i = 0, from = 0; i < data_.points().n; found.starts[++i] = to) {
    for (; from < found.starts[i + 1]; ++from) {
      if (found.neighbours[from] == i) continue;
      found.neighbours[to] = found.neighbours[from];
      found.distances[to++] = found.distances[from];
    }
  }
  found.neighbours.resize(to);
  found.distances.resize(to);
  return found;
}

}  // namespace kmbench::engine
