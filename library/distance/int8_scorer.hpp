// The CPU's int8 scorer: its packed rows, and the products that return candidates. int8.hpp has the bound.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "library/core/scratch.hpp"
#include "library/distance/int8_products.hpp"
#include "library/distance/nominees.hpp"

namespace kmbench::engine::cpu {

/// How a table's rows, and any that are compared with them, are scaled, shifted and multiplied.
struct Int8Frame {
  Int8Product product = int8_products().front();
  std::size_t width;  ///< d, in whole blocks
  double scale;
  std::vector<double> offsets;
  std::vector<float> narrow_offsets;  ///< the same, for the types that are converted in float32

  /// For rows of that type, which lie where the sample's do. Shifted values are clamped, as clamp.hpp says.
  Int8Frame(const Points& sample, Element type, double of_scale, int threads);
  /// With a scale that leaves the table's own rows as they are.
  Int8Frame(const Points& points, std::span<const ColumnRange> columns, int threads)
      : Int8Frame(points, points.type, int8::scale_for(columns), threads) {}

  /// Before any centre is packed.
  [[nodiscard]] int8::Bound first_bound() const;

  /// Writes the first d of a row's values in float32. The rest of `width` are to be zero. The rows are the table's own,
  /// or float64.
  void shift(const Points& rows, std::size_t row, float* shifted) const;
};

/// The points, scaled, shifted and packed.
struct Int8Points : Int8Frame {
  Points rows;
  Scratch<std::int8_t> values;
  Scratch<int8::PointTerms> terms;

  explicit Int8Points(Int8Frame frame) : Int8Frame(std::move(frame)) {}
  Int8Points(const Points& points, Int8Frame frame, int threads) : Int8Frame(std::move(frame)) {
    pack(points, threads);
  }
  Int8Points(const Points& points, std::span<const ColumnRange> columns, int threads)
      : Int8Points(points, Int8Frame(points, columns, threads), threads) {}

  /// In place of those that it has.
  void pack(const Points& points, int threads);

  void shift(std::size_t row, float* shifted) const { Int8Frame::shift(rows, row, shifted); }
};

/// A table of centres, padded to whole groups.
struct Int8Centres {
  std::size_t groups;
  std::size_t width;
  Scratch<std::int8_t> values;  ///< a group after another, as Operands has them
  std::vector<std::int32_t> sums;
  std::vector<int8::CentreTerms> terms;

  Int8Centres(std::size_t k, std::size_t padded_columns);
  /// Some of another table's centres.
  Int8Centres(const Int8Centres& all, std::span<const std::uint32_t> chosen);

  /// `room` holds `width` values. Returns the centre's residual, in steps.
  float pack(std::size_t j, const float* shifted, const Int8Frame& frame, float* room);

  [[nodiscard]] std::int8_t* block_of(std::size_t j, std::size_t column) const {
    return &values[(j / group_centres * width + column) * group_centres + j % group_centres * int8::block_columns];
  }
};

/// Writes a panel's rows in the order that the products read.
void interleave_panel(std::span<const std::int8_t* const, panel_points> rows, std::size_t width, std::uint32_t flip,
                      std::int8_t* panel);

/// Calls take(first centre, first point, products) for each group, and each panel of so many points.
template <class Take>
void multiply_panels(const Int8Product& product, const std::int8_t* panels, std::size_t count,
                     const Int8Centres& centres, const Take& take) {
  const std::size_t width = centres.width;
  alignas(64) std::array<std::int32_t, group_centres * panel_points> products;  // NOLINT(*-member-init)
  if (product.begin != nullptr) product.begin();
  for (std::size_t j = 0; j < centres.groups * group_centres; j += group_centres) {
    for (std::size_t p = 0; p < count; p += panel_points) {
      product.multiply({&centres.values[j * width], &centres.sums[j], panels + p * width, width / int8::block_columns},
                       products.data());
      take(j, p, products.data());
    }
  }
  if (product.end != nullptr) product.end();
}

/// Bounds on the distance between a point and a centre, from their shifted values.
int8::Rechecked recheck_shifted(const float* point, const float* centre, std::size_t width,
                                const int8::PointTerms& terms);

/// Keys of some of a point's nearest centres in rising order, and a bound for the rest. All are on squared distances.
struct Shortlist {
  std::array<int8::Key, int8::shortlist_size> keys;
  float rest;
};

/// One thread's scorer. It takes a batch of points, few enough to stay in the cache while the centres pass by.
class Int8Scorer {
 public:
  Int8Scorer(const Int8Points& points, int8::Keys keys);

  static std::size_t batch_panels(std::size_t width) {
    return std::clamp<std::size_t>((std::size_t{256} << 10) / (panel_points * width), 2, 8);
  }
  [[nodiscard]] std::size_t batch_size() const { return panels_.size() * panel_points; }

  /// Both return a view that lasts until the next call.
  std::span<const Shortlist> shortlists(std::span<const std::uint32_t> rows, const Int8Centres& centres,
                                        const int8::Bound& bound);
  /// For each point and then each group, a bit for each centre that may be within the point's radius.
  std::span<const std::uint32_t> candidates(std::span<const std::uint32_t> rows, std::span<const float> radii,
                                            const Int8Centres& centres, const int8::Bound& bound);

  /// A panel's bounds and lists, with a point in each lane. Keys are held as floats, which are compared faster.
  struct alignas(64) Panel {
    using Lanes = std::array<float, panel_points>;

    Lanes twice_step;
    Lanes error;
    Lanes constant;
    Lanes limit;  ///< the bound for the rest, or the squared radius
    std::array<Lanes, int8::shortlist_size> keys;
  };

 private:
  void gather(std::span<const std::uint32_t> rows, const int8::Bound& bound);

  const Int8Points& points_;
  int8::Keys keys_;
  std::vector<Panel> panels_;
  Scratch<std::int8_t> values_;
  std::vector<Shortlist> shortlists_;
  std::vector<std::uint32_t> words_;
};

/// One thread's scorer for nominees.hpp. It takes as many points at a time as an Int8Scorer.
class Nominator {
 public:
  Nominator(const Int8Product& product, std::size_t width);

  /// Returns the chosen rows' nearest two, which last until the next call. It writes their lists, unless those are
  /// null.
  const int8::NearestTwo* nominate(const std::int8_t* values, const int8::RoundedRow* rows,
                                   std::span<const std::uint32_t> chosen, const Int8Centres& centres,
                                   std::uint32_t* lists);

  struct alignas(64) Panel {
    std::array<float, panel_points> twice_step;
    std::array<float, panel_points> squares;
    std::array<std::array<int8::Key, panel_points>, int8::list_length> keys;
    std::array<std::array<std::int32_t, panel_points>, int8::list_length> groups;
  };

 private:
  Int8Product product_;
  std::vector<Panel> panels_;
  Scratch<std::int8_t> values_;
  std::vector<int8::NearestTwo> found_;
};

}  // namespace kmbench::engine::cpu
