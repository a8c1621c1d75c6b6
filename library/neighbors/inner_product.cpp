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

/// Offers the contract's product of a query with each row, negated so that the greatest comes first. A sum in column
/// order waits for each addition, so several go side by side.
template <class Row>
void offer_products(const Points& points, const double* query, std::size_t count, const Row& row_at, cpu::Best& best) {
  constexpr std::size_t together = 6;
  points.visit([&]<class T>(const T* x) {
    for (std::size_t first = 0; first < count; first += together) {
      std::array<const T*, together> rows{};
      for (std::size_t r = 0; r < together; ++r) rows[r] = x + row_at(std::min(first + r, count - 1)) * points.d;
      std::array<double, together> sums{};
      for (std::size_t c = 0; c < points.d; ++c) {
#pragma GCC unroll 6
        for (std::size_t r = 0; r < together; ++r) sums[r] += query[c] * static_cast<double>(rows[r][c]);
      }
      for (std::size_t r = 0; r < std::min(together, count - first); ++r)
        best.offer({-sums[r], static_cast<std::uint32_t>(row_at(first + r))});
    }
  });
}

/// In any order.
template <class T>
double squared_length(const T* row, std::size_t d) {
  double sum = 0;
#pragma omp simd reduction(+ : sum)
  for (std::size_t c = 0; c < d; ++c) sum += static_cast<double>(row[c]) * static_cast<double>(row[c]);
  return sum;
}

/// Empty unless float32 holds them all.
std::vector<float> narrowed(std::span<const double> values) {
  const auto is_held = [](double x) { return std::abs(x) < 1e38 && static_cast<double>(static_cast<float>(x)) == x; };
  return std::ranges::all_of(values, is_held) ? std::vector<float>(values.begin(), values.end()) : std::vector<float>();
}

std::vector<double> squared_lengths(const Points& points, int threads) {
  std::vector<double> squares(points.n);
  for_row_slices(Team(threads, points.n * points.d, 0x20000), points.n, points.d,
                 [&](std::size_t /*part*/, std::size_t first, std::size_t last) {
                   points.visit([&](const auto* x) {
                     for (std::size_t i = first; i < last; ++i) squares[i] = squared_length(x + i * points.d, points.d);
                   });
                 });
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

  /// Returns the k-th product.
  double write(cpu::Best& best, std::size_t query) const {
    best.write({queries, false, k, Metric::inner_product, answer.neighbours.data(), answer.distances.data()}, query);
    for (double& negated : answer.distances.subspan(query * k, k)) negated = -negated;
    return answer.distances[query * k + k - 1];
  }
};

ProductIndex::ProductIndex(ContextState& context, Prepared& data, const IndexOptions& options, int threads)
    : points_(data.read(0, data.points().n, host_copy_)) {
  const std::vector<double> squares = squared_lengths(points_, threads);
  const auto [least, most] = std::ranges::minmax(squares);
  most_squares_ = most;
  // Rows that were scaled to one length need no more, even in float16.
  if (least < most * (1 - 0x1p-8)) {
    const bool is_narrow = points_.type != Element::float64 && most < 1e76;
    is_narrow ? lengthen<float>(squares, context, threads) : lengthen<double>(squares, context, threads);
  }
  index_.emplace(context, lengthened_ ? *lengthened_ : data,
                 IndexOptions{Metric::sqeuclidean, options.strategy, {}, options.queries}, threads);
}

template <class Real>
void ProductIndex::lengthen(std::span<const double> squares, ContextState& context, int threads) {
  const std::size_t d = points_.d;
  const MatrixView view{nullptr, ElementOf<Real>::value, points_.n, d + 1};
  lengthened_memory_ = scratch<std::byte>(view.n * view.row_bytes());
  auto* rows = reinterpret_cast<Real*>(lengthened_memory_.get());
  for_row_slices(
      Team(threads, view.n * d, 0x20000), view.n, d, [&](std::size_t /*part*/, std::size_t first, std::size_t last) {
        points_.visit([&](const auto* x) {
          for (std::size_t i = first; i < last; ++i) {
            std::transform(x + i * d, x + (i + 1) * d, rows + i * view.d,
                           [](auto value) { return static_cast<Real>(static_cast<double>(value)); });
            rows[i * view.d + d] = static_cast<Real>(std::min(std::sqrt(most_squares_ - squares[i]), max_magnitude));
          }
        });
      });
  for (std::size_t i = 0; i < view.n; ++i)
    most_squares_ = std::max(most_squares_, squares[i] + squared_length(rows + i * view.d + d, 1));
  lengthened_ = context.prepare({rows, view.type, view.n, view.d}, threads);
}

/// Returns the queries that so many candidates do not settle.
std::vector<std::size_t> ProductIndex::search_among_nearest(const Request& request, std::span<const std::size_t> asked,
                                                            std::size_t count) const {
  const std::size_t d = points_.d;
  const std::size_t width = d + (lengthened_ ? 1 : 0);
  // Scaled to about the points' length, a query tells them apart best.
  std::vector<double> scaled(asked.size() * width);
  std::vector<double> scales(asked.size());
  for (std::size_t at = 0; at < asked.size(); ++at) {
    const std::span<double> own(&scaled[at * width], d);
    request.read(asked[at], own.data());
    const double ratio = std::min(most_squares_, max_magnitude * max_magnitude) / squared_length(own.data(), d);
    scales[at] = std::isnormal(ratio) ? std::ldexp(1.0, std::ilogb(std::sqrt(ratio))) : 1;
    for (double& value : own) value *= scales[at];
  }
  // Float32 queries are searched faster.
  const std::vector<float> narrow = narrowed(scaled);
  const Points queries = narrow.empty() ? points_of(scaled, width) : points_of(narrow, width);
  NearestResult near({.k = count, .queries = queries});
  index_->search(*index_->context().prepare(view_of(queries), index_->threads()), count, near);

  std::vector<std::size_t> open(asked.size());
  for_slices(Team(index_->threads(), asked.size() * count * d, 0x10000), asked.size(),
             [&](std::size_t /*part*/, std::size_t first, std::size_t last) {
               std::vector<double> query(d);
               cpu::Best best(request.k);
               for (std::size_t at = first; at < last; ++at) {
                 request.read(asked[at], query.data());
                 // All the products with a row of zeros tie.
                 const bool is_zero = std::ranges::all_of(query, [](double value) { return value == 0; });
                 const auto candidate = [&](std::size_t rank) -> std::size_t {
                   return is_zero ? rank : near.neighbours[at * count + rank];
                 };
                 best.clear();
                 offer_products(points_, query.data(), count, candidate, best);
                 const double least = request.write(best, asked[at]);
                 // Each sum here is off by under d + 2 roundings of 2 x `lengths`, and by what underflows.
                 const double lengths = squared_length(&scaled[at * width], d) + most_squares_;
                 const double rounding = lengths * static_cast<double>(d + 8) * 0x1p-49 + 0x1p-1000;
                 const double others = (lengths - near.distances[(at + 1) * count - 1] + rounding) / 2 / scales[at];
                 open[at] = is_zero || least > others + 0x1p-1000 ? SIZE_MAX : asked[at];
               }
             });
  std::erase(open, SIZE_MAX);
  return open;
}

void ProductIndex::search_among_all(const Request& request, std::size_t query) const {
  std::vector<double> values(points_.d);
  request.read(query, values.data());
  cpu::Best best(request.k);
  for_checked_rows(0, points_.n, points_.d, [&](std::size_t first, std::size_t last) {
    offer_products(points_, values.data(), last - first, [=](std::size_t at) { return first + at; }, best);
  });
  request.write(best, query);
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
  for_pieces(Team(index_->threads(), open.size() * points_.n * points_.d, 0x10000), open.size(),
             [&](std::size_t /*part*/, std::size_t at) { search_among_all(request, open[at]); });
}

}  // namespace kmbench::engine
