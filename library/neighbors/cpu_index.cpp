// The CPU's table of indexes, and how the tree shares its searches among threads.
#include <array>

#include "library/distance/filter.hpp"
#include "library/distance/int8_products.hpp"
#include "library/neighbors/cpu.hpp"

namespace kmbench::engine::cpu {
namespace {

int threads_for_tree(std::size_t values, int threads) { return values < 6000 ? 1 : threads; }

/// Calls body(first, last) for pieces of [0, count), of at most `most` each.
template <class Body>
void share_out(int threads, std::size_t count, std::size_t most, const Body& body) {
  const std::size_t step =
      std::clamp<std::size_t>(count / (16 * static_cast<std::size_t>(threads)), 1, std::max<std::size_t>(most, 1));
  for_pieces(Team(threads), (count + step - 1) / step,
             [&](std::size_t /*part*/, std::size_t piece) { body(piece * step, std::min(count, (piece + 1) * step)); });
}

template <class Stored>
class TreeIndex final : public Index {
 public:
  template <class T>
  TreeIndex(const T* x, const IndexInput& input, int threads)
      : tree_(x, input.points, spatial_order(input.points, input.columns, threads).get(), threads),
        columns_(input.columns.begin(), input.columns.end()),
        n_(input.points.n),
        threads_(input.threads) {}

  /// Whether a search is expected to take fewer cycles than the int8 scorer's pass over all the points.
  [[nodiscard]] bool prunes_enough() const {
    const auto d = static_cast<double>(tree_.columns());
    const double cycles_for_all = static_cast<double>(n_) * (int8::block_columns / int8_products().front().speed + 0.7);
    auto leaves_left = static_cast<std::size_t>(trial_queries * cycles_for_all / (8 * d + 40));
    std::vector<double> query(tree_.columns());
    for (std::size_t trial = 0; trial < trial_queries && leaves_left > 0; ++trial) {
      Best best(trial_neighbours);
      tree_.read_point(n_ * (2 * trial + 1) / (std::size_t{2} * trial_queries), query.data());
      leaves_left -= search_for(tree_, query.data(), Neighbour::none().index, best, leaves_left);
    }
    return leaves_left > 0;
  }

  void search(const SearchRequest& request) const override {
    const Points& queries = request.queries;
    const int threads = threads_for_tree(queries.n * queries.d * request.k * (request.is_own ? 1 : 8), threads_);
    const std::size_t most = 4096 / std::max(request.k, queries.d * queries.d / 8);
    if (request.is_own) {
      share_out(threads, tree_.nodes(0), std::min<std::size_t>(most, 512), [&](std::size_t first, std::size_t last) {
        if (request.is_plain()) return search_one_each(tree_, first, last, request);
        search_k_each(tree_, first, last, request);
      });
      return;
    }
    // In this order a query finds in the cache what the last one read.
    const auto order = spatial_order(queries, columns_, threads);
    share_out(threads, queries.n, 8 * most, [&](std::size_t first, std::size_t last) {
      Best best(request.k, request.most_squared);
      std::vector<double> query(queries.d);
      for (std::size_t at = first; at < last; ++at) {
        const std::size_t row = static_cast<std::uint32_t>(order[at]);
        queries.visit([&](const auto* x) { std::copy_n(x + row * queries.d, queries.d, query.begin()); });
        best.clear();
        search_for(tree_, query.data(), Neighbour::none().index, best);
        best.write(request, row);
      }
    });
  }

 private:
  BoxTree<Stored> tree_;
  std::vector<ColumnRange> columns_;
  std::size_t n_;
  int threads_;
};

std::unique_ptr<Index> tree_index(const IndexInput& input) {
  return input.points.visit([&]<class T>(const T* x) -> std::unique_ptr<Index> {
    auto index = std::make_unique<TreeIndex<Converter<T>>>(
        x, input, threads_for_tree(input.points.n * input.points.d, input.threads));
    return input.must_take || index->prunes_enough() ? std::move(index) : nullptr;
  });
}

std::size_t tree_index_bytes(const Shape& shape) {
  const std::size_t lists = static_cast<std::size_t>(shape.threads) * 64 * shape.k;
  return (shape.n + 64) * (11 * shape.d + 26) + 16 * shape.queries + lists;
}

class NoIndex final : public Index {
 public:
  explicit NoIndex(const IndexInput& input) : points_(input.points), threads_(input.threads) {}

  void search(const SearchRequest& request) const override { scan_points(points_, request, threads_); }

 private:
  Points points_;
  int threads_;
};

constexpr IndexStrategy scan{
    "scan",
    [](const Shape& shape) {
      const std::size_t most = most_scanning_queries / (shape.d <= 4 || shape.type == Element::float64 ? 2 : 1);
      return shape.queries > 0 && shape.queries <= most ? Applies::surely : Applies::if_forced;
    },
    [](const Shape& shape) {
      return static_cast<std::size_t>(shape.threads) * most_scanning_queries * (16 * shape.d + 64 * shape.k + 1024);
    },
    [](const IndexInput& input) -> std::unique_ptr<Index> { return std::make_unique<NoIndex>(input); }};

constexpr std::array table{scan, IndexStrategy{"tree", tree_applies, tree_index_bytes, tree_index},
                           IndexStrategy{"int8", int8_applies, int8_index_bytes, int8_index}};

}  // namespace

std::span<const IndexStrategy> index_table() { return table; }

}  // namespace kmbench::engine::cpu
