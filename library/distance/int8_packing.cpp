// Packs points and centres on the CPU as int8.hpp describes, and rechecks them in float32.
#include "library/core/simd.hpp"
#include "library/core/slices.hpp"
#include "library/distance/clamp.hpp"
#include "library/distance/filter.hpp"
#include "library/distance/int8_scorer.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "library/distance/int8_packing.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace kmbench::engine::cpu::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

constexpr std::size_t block = int8::block_columns;
using Block = std::array<float, block>;
using Floats = hn::CappedTag<float, 16>;

void shift_row(const Int8Frame& frame, const Points& rows, std::size_t row, float* HWY_RESTRICT shifted) {
  const std::size_t d = rows.d;
  rows.visit([&]<class T>(const T* x) HWY_ATTR {
    const auto convert = [&]<class Real>(const Real* offsets) HWY_ATTR {
      const auto scale = static_cast<Real>(frame.scale);
      for (std::size_t c = 0; c < d; ++c)
        shifted[c] = clamp::clamped(to_frame(static_cast<Real>(x[row * d + c]), scale, offsets[c]));
    };
    if constexpr (std::is_same_v<Converter<T>, double>) {
      convert(frame.offsets.data());
    } else {
      convert(frame.narrow_offsets.data());
    }
  });
}

/// Six such stages make the Walsh-Hadamard transform.
HWY_INLINE void butterflies(const float* HWY_RESTRICT from, float* HWY_RESTRICT to) {
  for (std::size_t c = 0; c < block / 2; ++c) {
    to[c] = from[2 * c] + from[2 * c + 1];
    to[c + block / 2] = from[2 * c] - from[2 * c + 1];
  }
}

HWY_INLINE void rotate(const float* from, float* to) {
  static constexpr Block factors = [] {
    Block signed_eighths{};
    for (std::size_t c = 0; c < block; ++c) signed_eighths[c] = (int8::signs >> c & 1) != 0 ? -0.125F : 0.125F;
    return signed_eighths;
  }();
  alignas(64) Block even;  // NOLINT(*-member-init)
  alignas(64) Block odd;   // NOLINT(*-member-init)
  for (std::size_t c = 0; c < block; ++c) even[c] = from[c] * factors[c];
  for (int twice = 0; twice < 3; ++twice) {
    butterflies(even.data(), odd.data());
    butterflies(odd.data(), even.data());
  }
  std::ranges::copy(even, to);
}

HWY_INLINE float total_of(hn::Vec<Floats> values) { return hn::GetLane(hn::SumOfLanes(Floats(), values)); }

/// Rotates a row into `room`, and returns its greatest magnitude and its sum of squares.
std::pair<float, float> rotate_row(const float* shifted, std::size_t width, float* room) {
  const Floats tag;
  auto greatest = hn::Zero(tag);
  double squares = 0;
  for (std::size_t first = 0; first < width; first += block) {
    rotate(shifted + first, room + first);
    auto part = hn::Zero(tag);
    for (std::size_t c = first; c < first + block; c += hn::Lanes(tag)) {
      const auto values = hn::LoadU(tag, room + c);
      greatest = hn::Max(greatest, hn::Abs(values));
      part = hn::MulAdd(values, values, part);
    }
    squares += total_of(part);
  }
  return {hn::GetLane(hn::MaxOfLanes(tag, greatest)), static_cast<float>(squares)};
}

/// The least step at which a rotated row meets Coarse. Rounding adds at most 1 to a pair, and sqrt(32) / 2 to a norm.
float coarse_step(const float* rotated, std::size_t width) {
  std::array<float, block / 2> pairs{};
  float squares = 0;
  for (const float* values = rotated; values < rotated + width; values += block) {
    for (std::size_t c = 0; c < block / 2; ++c) {
      const float pair = std::abs(values[2 * c]) + std::abs(values[2 * c + 1]);
      pairs[c] = pairs[c] > pair ? pairs[c] : pair;
    }
    std::array<float, 4> parts{};
    for (std::size_t c = 0; c < block; c += 4) {
#pragma omp simd
      for (std::size_t at = 0; at < 4; ++at) parts[at] += values[c + at] * values[c + at];
    }
    squares = std::max({squares, parts[0] + parts[1], parts[2] + parts[3]});
  }
  return std::max(std::ranges::max(pairs) / (Coarse::most_pair - 1), std::sqrt(squares) / (Coarse::most_norm - 3));
}

/// Writes each block `pitch` bytes after the last, and returns the residual in steps.
float round_row(const float* rotated, std::size_t width, float step, std::int8_t* to, std::size_t pitch) {
  const Floats tag;
  const hn::Rebind<std::int8_t, Floats> bytes;
  const auto inverse = hn::Set(tag, 1 / step);
  double squares = 0;
  for (std::size_t first = 0; first < width; first += block, to += pitch) {
    auto part = hn::Zero(tag);
    for (std::size_t c = 0; c < block; c += hn::Lanes(tag)) {
      const auto steps = hn::Mul(hn::LoadU(tag, rotated + first + c), inverse);
      const auto whole = hn::NearestInt(steps);
      const auto left = hn::Sub(steps, hn::ConvertTo(tag, whole));
      part = hn::MulAdd(left, left, part);
      hn::StoreU(hn::DemoteTo(bytes, whole), bytes, to + c);
    }
    squares += total_of(part);
  }
  return std::sqrt(static_cast<float>(squares));
}

/// The shift's rounding moves the distance r by at most u (|x| + |c|) <= u (2 |x| + r). If m squares are added in a
/// row, and a few such sums after that, the root is off by under (m + 12) u / 2 of itself. Underflow adds at most
/// 2^-66.
int8::Rechecked recheck_rows(const float* point, const float* centre, std::size_t width,
                             const int8::PointTerms& terms) {
  const Floats tag;
  const std::size_t lanes = hn::Lanes(tag);
  const auto add = [&](std::size_t c, hn::Vec<Floats>& squares) HWY_ATTR {
    const auto difference = hn::Sub(hn::LoadU(tag, point + c), hn::LoadU(tag, centre + c));
    squares = hn::MulAdd(difference, difference, squares);
  };
  auto first = hn::Zero(tag);
  auto second = first;
  auto third = first;
  auto fourth = first;
  for (std::size_t c = 0; c < width; c += 4 * lanes) {
    add(c, first);
    add(c + lanes, second);
    add(c + 2 * lanes, third);
    add(c + 3 * lanes, fourth);
  }
  const float distance = std::sqrt(total_of(hn::Add(hn::Add(first, second), hn::Add(third, fourth))));
  const std::size_t in_a_row = width / (4 * lanes);
  const float error =
      static_cast<float>(in_a_row + 32) * 0x1p-24F * distance + 0x1p-22F * std::sqrt(terms.squares) + 0x1p-60F;
  return {std::max(distance - error, 0.0F), distance + error};
}

}  // namespace kmbench::engine::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace kmbench::engine::cpu {

HWY_EXPORT(shift_row);
HWY_EXPORT(rotate_row);
HWY_EXPORT(coarse_step);
HWY_EXPORT(round_row);
HWY_EXPORT(recheck_rows);

namespace {

/// Unscaled. A value beyond `far` counts as 0.
std::vector<double> offsets_of(const Points& points, double far, int threads) {
  const std::size_t d = points.d;
  const auto sample = int8::OffsetSample::of_points(points.n);
  constexpr std::size_t groups = int8::OffsetSample::groups;
  std::vector<double> totals(groups * d);
  for_slices(Team(threads, d * groups * sample.members, 100'000), groups,
             [&](std::size_t /*part*/, std::size_t first, std::size_t last) {
               points.visit([&](const auto* x) {
                 for (auto group = static_cast<unsigned>(first); group < last; ++group) {
                   for (unsigned member = 0; member < sample.members; ++member) {
                     const auto* row = x + sample.row(group, member, points.n) * d;
                     for (std::size_t c = 0; c < d; ++c) {
                       const auto value = static_cast<double>(row[c]);
                       totals[group * d + c] += std::abs(value) < far ? value : 0;
                     }
                   }
                 }
               });
             });
  std::vector<double> offsets(d);
  std::array<double, groups> column{};
  for (std::size_t c = 0; c < d; ++c) {
    for (std::size_t group = 0; group < column.size(); ++group) column[group] = totals[group * d + c];
    std::ranges::nth_element(column, column.begin() + column.size() / 2);
    offsets[c] = column[column.size() / 2] / sample.members;
  }
  return offsets;
}

/// A row's step, raised to what the product needs.
float step_for(const Int8Frame& frame, const float* rotated, float step) {
  return frame.product.is_coarse ? std::max(step, HWY_DYNAMIC_DISPATCH(coarse_step)(rotated, frame.width)) : step;
}

}  // namespace

Int8Frame::Int8Frame(const Points& sample, Element type, double of_scale, int threads)
    : width(int8::padded_columns(sample.d)), scale(of_scale), offsets(offsets_of(sample, 0x1p30 / of_scale, threads)) {
  for (double& offset : offsets) {
    narrow_offsets.push_back(static_cast<float>(offset * scale));
    offset = type == Element::float64 ? offset * scale : narrow_offsets.back();
  }
}

int8::Bound Int8Frame::first_bound() const {
  // The greatest norm in one of a row's sums is about 1.2 times their root mean square.
  if (product.is_coarse) return {Coarse::most_norm / 1.2F * std::sqrt(static_cast<float>(width) / 32), 0};
  return int8::Bound::for_columns(width);
}

void Int8Frame::shift(const Points& rows, std::size_t row, float* shifted) const {
  HWY_DYNAMIC_DISPATCH(shift_row)(*this, rows, row, shifted);
}

void Int8Points::pack(const Points& points, int threads) {
  rows = points;
  values = scratch<std::int8_t>(points.n * width);
  terms = scratch<int8::PointTerms>(points.n);
  for_row_slices(Team(threads), points.n, width, [&](std::size_t /*part*/, std::size_t first, std::size_t last) {
    std::vector<float> shifted(width);
    std::vector<float> room(width);
    for (std::size_t row = first; row < last; ++row) {
      shift(row, shifted.data());
      const auto [greatest, squares] = HWY_DYNAMIC_DISPATCH(rotate_row)(shifted.data(), width, room.data());
      const float step = step_for(*this, room.data(), int8::Bound::point_step(greatest));
      const float residual =
          HWY_DYNAMIC_DISPATCH(round_row)(room.data(), width, step, &values[row * width], int8::block_columns);
      terms[row] = {step, residual * step, squares};
    }
  });
}

Int8Centres::Int8Centres(std::size_t k, std::size_t padded_columns)
    : groups((k + group_centres - 1) / group_centres),
      width(padded_columns),
      values(scratch<std::int8_t>(groups * group_centres * width)),
      sums(groups * group_centres),
      terms(groups * group_centres) {
  if (groups > 0) std::fill_n(block_of((groups - 1) * group_centres, 0), group_centres * width, 0);
}

Int8Centres::Int8Centres(const Int8Centres& all, std::span<const std::uint32_t> chosen)
    : Int8Centres(chosen.size(), all.width) {
  for (std::size_t place = 0; place < chosen.size(); ++place) {
    for (std::size_t c = 0; c < width; c += int8::block_columns)
      std::copy_n(all.block_of(chosen[place], c), int8::block_columns, block_of(place, c));
    sums[place] = all.sums[chosen[place]];
    terms[place] = all.terms[chosen[place]];
  }
}

float Int8Centres::pack(std::size_t j, const float* shifted, const Int8Frame& frame, float* room) {
  const auto [greatest, squares] = HWY_DYNAMIC_DISPATCH(rotate_row)(shifted, width, room);
  terms[j] = {step_for(frame, room, frame.first_bound().centre_step(greatest, squares)), (1 - int8::gamma) * squares};
  const float residual = HWY_DYNAMIC_DISPATCH(round_row)(room, width, terms[j].step, block_of(j, 0), block_bytes);
  sums[j] = 0;
  for (std::size_t c = 0; c < width; c += int8::block_columns)
    sums[j] = std::accumulate(block_of(j, c), block_of(j, c) + int8::block_columns, sums[j]);
  return residual;
}

int8::Rechecked recheck_shifted(const float* point, const float* centre, std::size_t width,
                                const int8::PointTerms& terms) {
  return HWY_DYNAMIC_DISPATCH(recheck_rows)(point, centre, width, terms);
}

}  // namespace kmbench::engine::cpu
#endif
