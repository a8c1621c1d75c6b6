// Among points of one length, the nearest to a query have the greatest products with it. One more column, in which the
// queries are 0, gives all the points about one length (Bachrach and others, 2014). Rounding blurs that order, so the
// index only supplies candidates, and the contract's products rank them.
//
// If no row's squared length is above M, a point at a squared distance of D or more from q has a product of at most
// (|q|^2 + M - D) / 2. A query is settled once its k-th product is above that, for the D of its last candidate.
#include "library/neighbors/inner_product.hpp"

#include <numeric>

#include "library/core/slices.hpp"
#include "library/kmeans/job_rows.hpp"
#include "library/neighbors/cpu.hpp"

namespace kmbench::engine {
namespace {

/// The bounds allow any order of addition, so this need not wait for each one as `squared_length` must.
double squares_in_any_order(const double* row, std::size_t d) {
  double sum = 0;
#pragma omp simd reduction(+ : sum)
  for (std::size_t c = 0; c < d; ++c) sum += row[c] * row[c];
  return sum;
}

/// Empty unless float32 holds them all.
std::vector<float> narrowed(std::span<const double> values) {
  const auto is_held = [](double x) { return std::abs(x) < 1e38 && static_cast<double>(static_cast<float>(x)) == x; };
  return std::ranges::all_of(values, is_held) ? std::vector<float>(values.begin(), values.end()) : std::vector<float>();
}

/// They are the squared distances from a centre at the origin.
std::vector<double> squared_lengths(RowKernels& kernels, const Points& points) {
  const Buffer zeros = kernels.zeros(std::max(points.n + 16, points.d * sizeof(double)));
  const Buffer found = kernels.allocate(points.n * sizeof(double));
  kernels.measure({0, points, static_cast<const double*>(zeros.get()), {zeros.get(), 1, points.n}}, Adding::interleaved,
                  static_cast<double*>(found.get()));
  std::vector<double> squares(points.n);
  kernels.download(squares.data(), found.get(), points.n * sizeof(double));
  return squares;
}

}  // namespace

/// In host memory.
struct ProductIndex::Request {
  Points queries;
  std::size_t k = 0;
  NearestAnswer answer;

  void read(std::size_t query, double* values) const {
    queries.visit([&](const auto* x) { std::copy_n(x + query * queries.d, queries.d, values); });
  }

  /// Writes the greatest of a query's products with the rows, or with no rows the first ones. Returns the k-th.
  double write(cpu::Best& best, std::size_t query, std::span<const double> products, const std::uint32_t* rows) const {
    best.clear();
    for (std::uint32_t at = 0; at < products.size(); ++at) best.offer({-products[at], rows != nullptr ? rows[at] : at});
    best.write({queries, false, k, Metric::inner_product, answer.neighbours.data(), answer.distances.data()}, query);
    for (double& negated : answer.distances.subspan(query * k, k)) negated = -negated;
    return answer.distances[query * k + k - 1];
  }
};

ProductIndex::ProductIndex(ContextState& context, Prepared& data, const IndexOptions& options, int threads)
    : points_(data.points()) {
  require_resident(data);
  const std::vector<double> squares = squared_lengths(*row_kernels(context, threads), points_);
  const auto [least, most] = std::ranges::minmax(squares);
  most_squares_ = most;
  // Rows that were scaled to one length need no more, even in float16.
  if (least < most * (1 - 0x1p-8)) {
    const bool is_narrow = points_.type != Element::float64 && most < 1e76;
    std::vector<double> column(points_.n);
    for (std::size_t i = 0; i < points_.n; ++i) {
      const double added = std::min(std::sqrt(most - squares[i]), max_magnitude);
      column[i] = is_narrow ? static_cast<float>(added) : added;
      most_squares_ = std::max(most_squares_, squares[i] + column[i] * column[i]);
    }
    lengthened_.emplace(context, points_, column, is_narrow ? Element::float32 : Element::float64, threads);
  }
  index_.emplace(context, lengthened_ ? lengthened_->data() : data,
                 IndexOptions{Metric::sqeuclidean, options.strategy, {}, options.queries}, threads);
}

/// Returns the queries that so many candidates do not settle.
std::vector<std::size_t> ProductIndex::search_among_nearest(const Request& request, std::span<const std::size_t> asked,
                                                            std::size_t count) const {
  const std::size_t d = points_.d;
  const std::size_t width = d + (lengthened_ ? 1 : 0);
  // Scaled to about the points' length, a query tells them apart best.
  const Team team(index_->threads(), asked.size() * d, 0x8000);
  const auto values = scratch<double>(asked.size() * d);
  const auto scaled_memory = scratch<double>(asked.size() * width);
  const std::span scaled(scaled_memory.get(), asked.size() * width);
  std::vector<double> scales(asked.size());
  for_slices(team, asked.size(), [&](std::size_t /*part*/, std::size_t first, std::size_t last) {
    for (std::size_t at = first; at < last; ++at) {
      const double* own = &values[at * d];
      request.read(asked[at], &values[at * d]);
      const double ratio = std::min(most_squares_, max_magnitude * max_magnitude) / squares_in_any_order(own, d);
      scales[at] = std::isnormal(ratio) ? std::ldexp(1.0, std::ilogb(std::sqrt(ratio))) : 1;
      scaled[(at + 1) * width - 1] = 0;
      std::transform(own, own + d, &scaled[at * width], [scale = scales[at]](double value) { return value * scale; });
    }
  });
  // Float32 queries are searched faster.
  const std::vector<float> narrow = narrowed(scaled);
  const Points queries =
      narrow.empty() ? Points{scaled.data(), Element::float64, asked.size(), width} : points_of(narrow, width);
  NearestResult near({.k = count, .queries = queries});
  index_->search(*index_->context().prepare(view_of(queries), index_->threads()), count, near);

  // All the products with a row of zeros tie.
  const auto is_zero = [&](std::size_t at) {
    return std::all_of(&values[at * d], &values[at * d] + d, [](double value) { return value == 0; });
  };
  for (std::size_t at = 0; at < asked.size(); ++at) {
    if (is_zero(at)) std::iota(&near.neighbours[at * count], &near.neighbours[at * count] + count, 0U);
  }
  const std::vector<double> products = products_of(
      index_->context(), points_, {values.get(), asked.size(), near.neighbours.data(), count}, index_->threads());
  std::vector<std::size_t> open(asked.size());
  for_slices(team, asked.size(), [&](std::size_t /*part*/, std::size_t first, std::size_t last) {
    cpu::Best best(request.k);
    for (std::size_t at = first; at < last; ++at) {
      const double least =
          request.write(best, asked[at], std::span(products).subspan(at * count, count), &near.neighbours[at * count]);
      // Each sum here is off by under d + 2 roundings of 2 x `lengths`, and by what underflows.
      const double lengths = squares_in_any_order(&scaled[at * width], d) + most_squares_;
      const double rounding = lengths * static_cast<double>(d + 8) * 0x1p-49 + 0x1p-1000;
      const double others = (lengths - near.distances[(at + 1) * count - 1] + rounding) / 2 / scales[at];
      open[at] = is_zero(at) || least > others + 0x1p-1000 ? SIZE_MAX : asked[at];
    }
  });
  std::erase(open, SIZE_MAX);
  return open;
}

void ProductIndex::search_among_all(const Request& request, std::span<const std::size_t> asked) const {
  const std::size_t n = points_.n;
  std::vector<double> values(asked.size() * points_.d);
  for (std::size_t at = 0; at < asked.size(); ++at) request.read(asked[at], &values[at * points_.d]);
  const std::vector<double> products =
      products_of(index_->context(), points_, {values.data(), asked.size(), nullptr, n}, index_->threads());
  for_slices(Team(index_->threads(), products.size(), 0x8000), asked.size(),
             [&](std::size_t /*part*/, std::size_t first, std::size_t last) {
               cpu::Best best(request.k);
               for (std::size_t at = first; at < last; ++at)
                 request.write(best, asked[at], std::span(products).subspan(at * n, n), nullptr);
             });
}

void ProductIndex::search(const Prepared& queries, std::size_t k, const NearestAnswer& answer) const {
  std::vector<std::byte> room;
  const Request request{queries.read(0, queries.points().n, room), k, answer};
  std::vector<std::size_t> open(request.queries.n);
  std::iota(open.begin(), open.end(), 0);
  for (std::size_t count = k + 2 + k / 8; !open.empty() && count < points_.n / 8; count *= 16) {
    const std::size_t step = std::max<std::size_t>(most_listed_at_once / std::max(count, points_.d / 2), 1);
    std::vector<std::size_t> left;
    for (std::size_t done = 0; done < open.size(); done += step) {
      const auto asked = std::span(open).subspan(done, std::min(step, open.size() - done));
      std::ranges::copy(search_among_nearest(request, asked, count), std::back_inserter(left));
    }
    open = std::move(left);
  }
  const std::size_t step = std::max<std::size_t>(most_listed_at_once / std::max(points_.n, points_.d), 1);
  for (std::size_t done = 0; done < open.size(); done += step) {
    check_stop();
    search_among_all(request, std::span(open).subspan(done, std::min(step, open.size() - done)));
  }
}

}  // namespace kmbench::engine
