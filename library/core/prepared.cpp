#include "library/core/prepared.hpp"

#include <fmt/core.h>

#include <cstring>

#include "kmbench/engine.hpp"
#include "library/core/context.hpp"
#include "library/core/scan.hpp"
#include "library/core/slices.hpp"
#include "library/core/trace.hpp"

namespace kmbench {
namespace engine {

void validate_view(const MatrixView& view, int threads) {
  validate_size({view.data, view.type, view.n, view.d}, threads);
  const bool is_null = view.is_sparse()
                           ? view.sparse.stored > 0 && (view.data == nullptr || view.sparse.columns == nullptr)
                           : view.data == nullptr;
  if (is_null) throw InputError("the points' address is null");
  if (view.row_stride != 0 && view.row_stride < view.d) {
    throw InputError(fmt::format("the row stride is {} elements, less than the {} columns", view.row_stride, view.d));
  }
}

std::span<const ColumnRange> Prepared::columns(int threads) {
  if (columns_.empty()) {
    const TraceRange range("scan");
    columns_ = scan(threads);
  }
  return columns_;
}

void Prepared::require(ValueRule rule, int threads) {
  if (is_whole(points_.type)) return;
  if (rule == ValueRule::whole ? known_whole_ : std::ranges::all_of(columns(threads), &ColumnRange::is_finite)) return;
  const TraceRange range("check");
  check(rule);
  known_whole_ = rule == ValueRule::whole;
}

HostPoints::HostPoints(const MatrixView& view, int threads) : Prepared(view), threads_(threads) {
  if (is_packed(view, size_of(view.type))) return;
  const std::size_t bytes = view.row_bytes();
  copy_ = scratch<std::byte>(view.n * bytes);
  const Team team(threads, view.n * bytes, 0x40000);
  for_row_slices(team, view.n, view.d, [&](std::size_t /*part*/, std::size_t first, std::size_t last) {
    for (std::size_t i = first; i < last; ++i)
      std::memcpy(&copy_[i * bytes], static_cast<const std::byte*>(view.data) + i * view.stride_bytes(), bytes);
  });
  use_copy(copy_.get());
}

Points HostPoints::read(std::size_t first, std::size_t count, std::vector<std::byte>& /*room*/) const {
  const Points& all = points();
  return {static_cast<const std::byte*>(all.data) + first * all.d * size_of(all.type), all.type, count, all.d};
}

std::vector<double> HostPoints::gather(std::span<const std::size_t> rows) const {
  const std::size_t d = points().d;
  std::vector<double> values;
  values.reserve(rows.size() * d);
  points().visit([&](const auto* x) {
    for_checked_rows(0, rows.size(), d, [&](std::size_t first, std::size_t last) {
      for (const std::size_t row : rows.subspan(first, last - first))
        values.insert(values.end(), x + row * d, x + (row + 1) * d);
    });
  });
  return values;
}

std::vector<ColumnRange> HostPoints::scan(int threads) const { return cpu::scan_columns(points(), threads); }

}  // namespace engine

PreparedData::PreparedData(const Context& context, const MatrixView& view) : context_(context) {
  engine::ContextState& state = context.state();
  engine::validate_view(view, state.threads());
  const engine::ContextState::Lock lock(state);
  const engine::TraceRange range("prepare");
  const auto release = [context](const engine::Prepared* prepared) {
    const engine::ContextState::Lock held(context.state());
    delete prepared;
  };
  state_ = {state.prepare(view, state.threads()).release(), release};
  borrows_ = !view.is_sparse() && state_->points().data == view.data;
  state_->require(engine::ValueRule::finite, state.threads());
}

}  // namespace kmbench
