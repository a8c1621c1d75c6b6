// kmbench._engine, which kmbench/_engine.pyi describes. The package's Python checks the arguments' types and ranges.
#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <climits>
#include <cstring>

#include "kmbench/engine.hpp"
#include "library/core/context.hpp"
#include "library/core/cuda/card.hpp"
#include "library/core/resources.hpp"
#include "library/kmeans/centres.hpp"
#include "python/bindings/array.hpp"
#include "python/bindings/call.hpp"
#include "python/bindings/group.hpp"

namespace kmbench::python {
namespace {

namespace nb = nanobind;

/// A flat NumPy array that shares in the owner's memory.
template <class T, class Owner>
auto numpy_of(std::span<T> values, const std::shared_ptr<Owner>& owner) {
  auto held = std::make_unique<std::shared_ptr<Owner>>(owner);
  const nb::capsule capsule(held.get(),
                            [](void* memory) noexcept { delete static_cast<std::shared_ptr<Owner>*>(memory); });
  [[maybe_unused]] const auto* given = held.release();
  return nb::ndarray<nb::numpy, T, nb::ndim<1>>(values.data(), {values.size()}, capsule);
}

/// The centres; the labels and the counts; and the squared distances: as far as they are wanted.
using Answer = std::vector<const Array*>;

FitOutput output_of(const Answer& answer) {
  FitOutput output{.centres = static_cast<double*>(answer.at(0)->data), .memory = answer[0]->memory};
  if (answer.size() < 3) return output;
  output.labels = {answer[1]->data, sizeof(std::int32_t), answer[1]->size()};
  output.counts = static_cast<std::size_t*>(answer[2]->data);
  if (answer.size() > 3) output.squared_distances = static_cast<double*>(answer[3]->data);
  return output;
}

/// Tables, or batches of them, each with its element type's name.
using Tables = std::vector<std::pair<const Array*, std::string>>;

/// With a history, the points are one batch of a stream. With a group, they are this rank's rows.
nb::tuple fit_points(const Tables& tables, const Array* start, const Array* weights, FitOptions options,
                     const Answer& answer, const Request& request, MiniBatchHistory* history, nb::handle group) {
  const bool is_batch = tables.size() > 1 || tables.at(0).first->shape.size() == 3;
  std::vector<MatrixView> views;
  for (const auto& [points, type] : tables) {
    for (std::size_t p = 0; p < (points->shape.size() == 3 ? points->shape[0] : 1); ++p)
      views.push_back(points->view(type, p));
  }
  if (start != nullptr) std::tie(options.start, options.start_memory) = std::pair(start->doubles(), start->memory);
  if (weights != nullptr)
    std::tie(options.weights, options.weights_memory) = std::pair(weights->doubles(), weights->memory);
  const FitOutput output = output_of(answer);
  const MatrixView& first = views.front();
  const std::size_t rows =
      std::transform_reduce(views.begin(), views.end(), 0UL, std::plus(), std::mem_fn(&MatrixView::n));
  const Shape shape{std::max<std::size_t>(rows / views.size(), 1),
                    first.d,
                    options.k,
                    first.type,
                    options.integer_centroids,
                    1,
                    {},
                    weights != nullptr,
                    options.metric,
                    options.empty};
  const bool seeded =
      start == nullptr && (options.init.ends_with("++") || options.init == "auto" || options.init == "search");
  // A batch of a stream is scored twice.
  const int passes = history != nullptr ? 1 : options.max_iter + std::min(options.passes, INT_MAX - options.max_iter);
  const std::shared_ptr<Session> session =
      Session::at(place_of(request, {shape, passes, start != nullptr ? 1 : options.restarts, seeded, views.size()}));
  std::vector<FitSummary> fits;
  std::optional<GroupCommunicator> ranks;
  if (!group.is_none()) ranks.emplace(group);
  session->call(request, [&](const Context& context) {
    if (ranks) {
      fits = {history != nullptr ? partial_fit(context, first, options, *history, output, *ranks)
                                 : fit(context, first, options, output, *ranks)};
    } else if (is_batch) {
      fits = fit_batch(context, views, options, output);
    } else {
      const PreparedData data(context, first);
      fits = {history != nullptr ? partial_fit(data, options, *history, output) : fit(data, options, output)};
    }
  });
  if (ranks) ranks->end_call();
  nb::list summaries;
  for (const FitSummary& own : fits)
    summaries.append(
        nb::make_tuple(own.inertia, own.iterations, own.converged, own.strategy, own.notices, own.empty_clusters));
  return nb::make_tuple(summaries, session->place());
}

/// Something of the engine's that lives in a session between calls.
template <class T>
class Kept : Immovable {
 public:
  explicit Kept(int place) : session_(Session::at(place)) {}
  ~Kept() { session_->discard(std::move(value_)); }

  [[nodiscard]] int place() const { return session_->place(); }
  [[nodiscard]] bool is_inherited() const { return session_->is_inherited(); }

 protected:
  template <class Make>
  void make(const Request& request, const Make& maker) {
    session_->call(request, [&](const Context& context) { value_ = std::make_shared<T>(maker(context)); });
  }

  template <class Use>
  void use(const Request& request, const Use& user) const {
    session_->call(request, [&](const Context& /*context*/) { user(*value_); });
  }

 private:
  std::shared_ptr<Session> session_;
  std::shared_ptr<T> value_;
};

/// Prepared centres, and a copy of the array that the estimator showed when they were made.
struct WatchedCentres {
  PreparedCentres centres;
  std::vector<std::byte> on_host;
  engine::Buffer on_card;
};

/// Each call returns nothing, with no answer, if the array that is shown no longer has the bytes that it had.
class KeptCentres : public Kept<WatchedCentres> {
 public:
  KeptCentres(const Array& centres, Metric metric, const Array& shown, std::size_t shown_bytes, int place,
              const Request& request)
      : Kept(place), bytes_(shown_bytes) {
    make(request, [&](const Context& context) {
      const engine::ContextState::Lock lock(context.state());
      WatchedCentres made{{context, centres.doubles(), centres.shape.back(), metric, centres.memory}};
      engine::RowKernels& kernels = made.centres.state().kernels();
      made.on_host.resize(shown.memory == Memory::host ? bytes_ : 0);
      if (shown.memory == Memory::device) made.on_card = kernels.allocate(bytes_);
      kernels.copy(made.on_card ? made.on_card.get() : made.on_host.data(), shown.memory, shown.data, shown.memory,
                   bytes_);
      kernels.wait();
      return made;
    });
  }

  [[nodiscard]] std::optional<double> predict(const Array& shown, const Array& points, const std::string& type,
                                              const Array& labels, const Request& request) const {
    return unless_changed(shown, request, [&](const PreparedCentres& centres) {
      centres.predict(points.view(type), static_cast<std::uint32_t*>(labels.data), labels.memory);
      return 0;
    });
  }

  [[nodiscard]] std::optional<double> transform(const Array& shown, const Array& points, const std::string& type,
                                                const Array& distances, bool narrow, const Request& request) const {
    return unless_changed(shown, request, [&](const PreparedCentres& centres) {
      const auto into = [&](auto* values) { centres.transform(points.view(type), values, distances.memory); };
      narrow ? into(static_cast<float*>(distances.data)) : into(static_cast<double*>(distances.data));
      return 0;
    });
  }

  [[nodiscard]] std::optional<double> inertia(const Array& shown, const Array& points, const std::string& type,
                                              const Array* weights, const Request& request) const {
    return unless_changed(shown, request, [&](const PreparedCentres& centres) {
      return weights != nullptr ? centres.inertia(points.view(type), weights->doubles(), weights->memory)
                                : centres.inertia(points.view(type));
    });
  }

 private:
  /// A GPU compares in the same queue as it works, so that the host waits once.
  template <class Apply>
  [[nodiscard]] std::optional<double> unless_changed(const Array& shown, const Request& request,
                                                     const Apply& apply) const {
    std::optional<double> result;
    use(request, [&](const WatchedCentres& own) {
      if (!own.on_card && std::memcmp(own.on_host.data(), shown.data, bytes_) != 0) return;
      const engine::ContextState::Lock lock(own.centres.state().context().state());
      const int* differ =
          own.on_card ? own.centres.state().kernels().compare(own.on_card.get(), shown.data, bytes_) : nullptr;
      result = apply(own.centres);
      if (differ != nullptr && *differ != 0) result.reset();
    });
    return result;
  }

  std::size_t bytes_;
};

/// It borrows the points, and keeps their Array alive.
class KeptIndex : public Kept<NearestIndex> {
 public:
  /// `expected` is how many neighbours and queries the searches are expected to have, with 0 for the points themselves.
  KeptIndex(const Array& points, const std::string& type, Metric metric, const Array* mask,
            std::pair<std::size_t, std::size_t> expected, const Request& request)
      : KeptIndex(points.view(type),
                  {metric, {}, mask != nullptr ? mask->bytes() : std::span<const std::uint8_t>(), expected.second},
                  expected.first, request) {}

  void search(const Array* queries, const std::string& type, const Array& distances, const Array& neighbours,
              Request request) const {
    request.threads = threads_;
    const NearestAnswer answer{{static_cast<std::uint32_t*>(neighbours.data), neighbours.size()},
                               {static_cast<double*>(distances.data), distances.size()}};
    const std::size_t k = distances.shape.back();
    const MatrixView view = queries != nullptr ? queries->view(type) : MatrixView();
    use(request, [&](const NearestIndex& index) {
      index.search(queries != nullptr ? &view : nullptr, k, answer, distances.memory);
    });
  }

  [[nodiscard]] nb::tuple search_within(const Array* queries, const std::string& type, double radius,
                                        Request request) const {
    request.threads = threads_;
    const auto found = std::make_shared<RadiusResult>();
    use(request, [&](const NearestIndex& index) {
      *found = queries != nullptr ? index.search_within(queries->view(type), radius) : index.search_within(radius);
    });
    return nb::make_tuple(numpy_of(std::span(found->distances), found), numpy_of(std::span(found->neighbours), found),
                          numpy_of(std::span(found->starts), found));
  }

 private:
  KeptIndex(const MatrixView& view, const IndexOptions& options, std::size_t k, const Request& request)
      : Kept(place_of_search(request, {.n = view.n,
                                       .d = view.d,
                                       .k = std::min(k, view.n),
                                       .type = view.type,
                                       .metric = options.metric,
                                       .queries = options.queries})),
        threads_(engine::threads_for(request.threads)) {
    make(request, [&](const Context& context) { return NearestIndex(PreparedData(context, view), options); });
  }

  int threads_;
};

/// Python counts places from 0.
void translate(const std::exception_ptr& error, void* /*payload*/) try {
  std::rethrow_exception(error);
} catch (const DataError& bad) {
  const char* hint =
      bad.fault().kind == Fault::Kind::empty_row ? ". X[abs(X) @ np.ones(X.shape[1]) > 0] drops such rows" : "";
  PyErr_SetString(PyExc_ValueError, (bad.fault().describe(0) + hint).c_str());
} catch (const InputError& fault) {
  PyErr_SetString(PyExc_ValueError, fault.what());
}

}  // namespace

NB_MODULE(_engine, module) {  // NOLINT(performance-unnecessary-value-param)
  using namespace nb::literals;
  // A daemon thread may hold objects at the exit.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(translate);
  module.attr("version") = KMBENCH_VERSION;
  module.attr("built_with_cuda") = built_with_cuda;

  nb::enum_<Backend>(module, "Backend").value("cpu", Backend::cpu).value("cuda", Backend::cuda);
  nb::enum_<Metric>(module, "Metric")
      .value("euclidean", Metric::euclidean)
      .value("cosine", Metric::cosine)
      .value("inner_product", Metric::inner_product)
      .value("sqeuclidean", Metric::sqeuclidean);
  nb::enum_<EmptyClusters>(module, "Empty")
      .value("keep", EmptyClusters::keep)
      .value("relocate", EmptyClusters::relocate);
  nb::class_<Request>(module, "Request")
      .def(nb::init<std::optional<Backend>, std::optional<int>, int, bool, nb::object, std::uintptr_t, nb::object>(),
           "backend"_a.none(), "gpu"_a.none(), "threads"_a, "hears_signals"_a, "progress"_a.none(), "stream"_a,
           "memory"_a.none())
      .def_prop_ro("threads", [](const Request& request) { return engine::threads_for(request.threads); });

  nb::class_<Array>(module, "Array")
      .def(nb::init<nb::object, std::uintptr_t, std::vector<std::size_t>, std::vector<std::int64_t>>())
      .def(nb::init<const nb::ndarray<nb::ro>&>())
      .def(nb::init<const nb::ndarray<nb::ro>&, const nb::ndarray<nb::ro>&, const nb::ndarray<nb::ro>&, std::size_t,
                    nb::object>());

  nb::class_<FitOptions>(module, "Options")
      .def(nb::init<>())
      .def_rw("k", &FitOptions::k)
      .def_rw("init", &FitOptions::init)
      .def_rw("seed", &FitOptions::seed)
      .def_rw("restarts", &FitOptions::restarts)
      .def_rw("max_iter", &FitOptions::max_iter)
      .def_rw("integer_centroids", &FitOptions::integer_centroids)
      .def_rw("metric", &FitOptions::metric)
      .def_rw("empty", &FitOptions::empty)
      .def_rw("tol", &FitOptions::tol)
      .def_rw("passes", &FitOptions::passes)
      .def_rw("size_min", &FitOptions::size_min)
      .def_rw("size_max", &FitOptions::size_max);

  module.attr("history_columns") = MiniBatchHistory::extra_columns;
  nb::class_<MiniBatchHistory>(module, "History")
      .def(
          "__init__",
          [](MiniBatchHistory* self, const Array& values, std::uint64_t rows_seen, double greatest_weight, bool moves) {
            new (self) MiniBatchHistory{
                {static_cast<double*>(values.data), values.size()}, values.memory, rows_seen, greatest_weight, moves};
          },
          nb::keep_alive<1, 2>())
      .def_ro("rows_seen", &MiniBatchHistory::rows_seen)
      .def_ro("greatest_weight", &MiniBatchHistory::greatest_weight);

  nb::class_<KeptIndex>(module, "Index")
      .def(nb::init<const Array&, const std::string&, Metric, const Array*, std::pair<std::size_t, std::size_t>,
                    const Request&>(),
           "points"_a, "type"_a, "metric"_a, "mask"_a.none(), "expected"_a, "request"_a, nb::keep_alive<1, 2>())
      .def_prop_ro("gpu", [](const KeptIndex& index) { return index.place(); })
      .def_prop_ro("is_inherited", [](const KeptIndex& index) { return index.is_inherited(); })
      .def("search", &KeptIndex::search, "queries"_a.none(), "type"_a, "distances"_a, "neighbours"_a, "request"_a)
      .def("search_within", &KeptIndex::search_within, "queries"_a.none(), "type"_a, "radius"_a, "request"_a);

  nb::class_<KeptCentres>(module, "Centres")
      .def(nb::init<const Array&, Metric, const Array&, std::size_t, int, const Request&>())
      .def_prop_ro("is_inherited", [](const KeptCentres& centres) { return centres.is_inherited(); })
      .def("predict", &KeptCentres::predict)
      .def("transform", &KeptCentres::transform)
      .def("inertia", &KeptCentres::inertia, "shown"_a, "points"_a, "type"_a, "weights"_a.none(), "request"_a);

  module.def("fit", fit_points, "tables"_a, "start"_a.none(), "weights"_a.none(), "options"_a, "answer"_a, "request"_a,
             "history"_a.none(), "group"_a.none());
  module.def("agree", agree, "group"_a, "value"_a, "failure"_a, "is_bad_input"_a);
  module.def("place_to_apply", [](const Array& points, const std::string& type, std::size_t k, const Request& request) {
    const MatrixView view = points.view(type);
    return place_of(request, {{view.n, view.d, k, view.type}});
  });
  module.def("total_bytes", total_bytes);
  module.def("why_no_gpu", [](int gpu) { return cuda::describe_card(gpu).unavailable; }, "gpu"_a);
}

}  // namespace kmbench::python
