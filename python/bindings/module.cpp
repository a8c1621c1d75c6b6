// kmbench._engine, which kmbench/_engine.pyi describes. The package's Python checks the arguments' types and ranges.
#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "kmbench/engine.hpp"
#include "library/core/context.hpp"
#include "library/core/cuda/card.hpp"
#include "library/core/scratch.hpp"
#include "library/core/slices.hpp"
#include "python/bindings/call.hpp"

namespace kmbench::python {
namespace {

namespace nb = nanobind;
using Tensor = nb::ndarray<nb::ro>;
using Doubles = std::optional<nb::ndarray<const double, nb::c_contig, nb::device::cpu>>;

std::span<const double> span_of(const Doubles& values) {
  return values ? std::span(values->data(), values->size()) : std::span<const double>();
}

/// One view for a table, and one for each problem of a batch.
std::vector<MatrixView> views_of(const Tensor& points, const std::string& type_name) {
  const Element type = element_named(type_name).value();
  const std::size_t axis = points.ndim() == 3 ? 1 : 0;
  if (points.ndim() != axis + 2 || points.size() == 0 || points.itemsize() != size_of(type))
    throw InputError("the points are not a table of " + type_name);
  const std::size_t n = points.shape(axis);
  const std::size_t d = points.shape(axis + 1);
  const std::int64_t stride = n > 1 ? points.stride(axis) : static_cast<std::int64_t>(d);
  if ((d > 1 && points.stride(axis + 1) != 1) || std::cmp_less(stride, d))
    throw InputError("the points do not lie row by row; make a contiguous copy");
  const bool on_card =
      points.device_type() == nb::device::cuda::value || points.device_type() == nb::device::cuda_managed::value;
  std::vector<MatrixView> views(axis == 1 ? points.shape(0) : 1, {nullptr, type, n, d, static_cast<std::size_t>(stride),
                                                                  on_card ? Memory::device : Memory::host});
  for (std::size_t p = 0; p < views.size(); ++p) {
    views[p].data =
        static_cast<const std::byte*>(points.data()) + static_cast<std::int64_t>(p * size_of(type)) * points.stride(0);
  }
  return views;
}

Shape shape_for(const MatrixView& view, const FitOptions& options) {
  return {
      view.n,         view.d,       options.k, view.type, options.integer_centroids, 1, {}, !options.weights.empty(),
      options.metric, options.empty};
}

/// A flat NumPy array that takes the memory over.
template <class T, class Owner>
auto numpy_of(T* values, std::size_t size, Owner owner) {
  auto held = std::make_unique<Owner>(std::move(owner));
  const nb::capsule capsule(held.get(), [](void* memory) noexcept { delete static_cast<Owner*>(memory); });
  [[maybe_unused]] const Owner* given = held.release();
  return nb::ndarray<nb::numpy, T, nb::ndim<1>>(values, {size}, capsule);
}

template <class T>
auto numpy_of(engine::Scratch<T> values, std::size_t size) {
  T* first = values.get();
  return numpy_of(first, size, std::move(values));
}

/// The problems' answers, one after another.
struct Answers {
  std::vector<Fit> fits;
  engine::Scratch<double> centres;
  engine::Scratch<std::int32_t> labels;
  engine::Scratch<std::int64_t> counts;

  void join(int threads) {
    const std::size_t n = fits.front().labels.n;
    centres = engine::scratch<double>(fits.size() * fits.front().centres.size());
    labels = engine::scratch<std::int32_t>(fits.size() * n);
    counts = engine::scratch<std::int64_t>(fits.size() * fits.front().counts.size());
    for (std::size_t p = 0; p < fits.size(); ++p) {
      const Fit& own = fits[p];
      std::ranges::copy(own.centres, &centres[p * own.centres.size()]);
      std::ranges::copy(own.counts, &counts[p * own.counts.size()]);
      for_row_slices(Team(threads, n, 0x10000), n, 1, [&](std::size_t /*part*/, std::size_t first, std::size_t last) {
        own.labels.visit([&](const auto* narrow) { std::copy(narrow + first, narrow + last, &labels[p * n + first]); });
      });
    }
  }
};

nb::tuple fit_points(const Tensor& points, const std::string& type, const Doubles& start, const Doubles& weights,
                     FitOptions options, const Request& request) {
  const std::vector<MatrixView> views = views_of(points, type);
  options.start = span_of(start);
  options.weights = span_of(weights);
  const bool seeded = !start && options.init.ends_with("++");
  Answers answers;
  int card = -1;
  call_engine(request,
              {shape_for(views.front(), options), options.max_iter, start ? 1 : options.restarts, seeded, views.size()},
              [&](const Context& context, int gpu) {
                if (points.ndim() == 3) {
                  answers.fits = fit_batch(context, views, options);
                } else {
                  answers.fits.push_back(fit(PreparedData(context, views.front()), options));
                }
                answers.join(context.state().threads());
                card = gpu;
              });
  nb::list summaries;
  for (const Fit& own : answers.fits)
    summaries.append(nb::make_tuple(own.inertia, own.iterations, own.converged, own.strategy, own.notices));
  const std::size_t clusters = views.size() * options.k;
  return nb::make_tuple(numpy_of(std::move(answers.centres), clusters * views.front().d),
                        numpy_of(std::move(answers.labels), views.size() * views.front().n),
                        numpy_of(std::move(answers.counts), clusters), summaries, card);
}

auto predict_points(const Tensor& points, const std::string& type, const Doubles& centres, Metric metric,
                    const Request& request) {
  const MatrixView view = views_of(points, type).front();
  const FitOptions options{.k = span_of(centres).size() / view.d, .metric = metric};
  std::vector<std::uint32_t> labels;
  call_engine(request, {shape_for(view, options)}, [&](const Context& context, int /*gpu*/) {
    labels = predict(PreparedData(context, view), span_of(centres), metric);
  });
  auto* first = reinterpret_cast<std::int32_t*>(labels.data());
  return numpy_of(first, view.n, std::move(labels));
}

/// An index, with the array that it may borrow.
class KeptIndex : Immovable {
 public:
  /// `k` is what the searches are expected to ask for.
  KeptIndex(const Tensor& points, const std::string& type, Metric metric, std::size_t k, const Request& request)
      : points_(points) {
    const MatrixView view = views_of(points, type).front();
    Shape shape{.n = view.n, .d = view.d, .k = std::min(k, view.n), .type = view.type, .metric = metric};
    context_ = std::make_unique<KeptContext>(request, shape);
    context_->call(request, [&](const Context& context) {
      index_ = std::make_unique<NearestIndex>(PreparedData(context, view), IndexOptions{metric});
    });
  }
  ~KeptIndex() {
    if (!context_->is_inherited()) return;
    [[maybe_unused]] const std::pair left_to_the_parent(index_.release(), context_.release());
  }

  [[nodiscard]] const KeptContext& context() const { return *context_; }

  [[nodiscard]] nb::tuple search(const std::optional<Tensor>& queries, const std::string& type, std::size_t k,
                                 const Request& request) const {
    const std::optional<MatrixView> view = queries ? std::optional(views_of(*queries, type).front()) : std::nullopt;
    std::unique_ptr<NearestResult> found;
    context_->call(request, [&](const Context& /*context*/) {
      found = std::make_unique<NearestResult>(view ? index_->search(*view, k) : index_->search(k));
    });
    const std::shared_ptr<NearestResult> owner = std::move(found);
    return nb::make_tuple(numpy_of(owner->distances.data(), owner->distances.size(), owner),
                          numpy_of(owner->neighbours.data(), owner->neighbours.size(), owner));
  }

 private:
  Tensor points_;
  std::unique_ptr<KeptContext> context_;
  std::unique_ptr<NearestIndex> index_;
};

void translate(const std::exception_ptr& error, void* /*payload*/) try {
  std::rethrow_exception(error);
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
  nb::enum_<Metric>(module, "Metric").value("euclidean", Metric::euclidean).value("cosine", Metric::cosine);
  nb::enum_<EmptyClusters>(module, "Empty")
      .value("keep", EmptyClusters::keep)
      .value("relocate", EmptyClusters::relocate);
  nb::class_<Request>(module, "Request")
      .def(nb::init<std::optional<Backend>, std::optional<int>, int, bool, nb::object>(), "backend"_a.none(),
           "gpu"_a.none(), "threads"_a, "hears_signals"_a, "progress"_a.none());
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
      .def_rw("tol", &FitOptions::tol);

  nb::class_<KeptIndex>(module, "Index")
      .def(nb::init<const Tensor&, const std::string&, Metric, std::size_t, const Request&>(), "points"_a, "type"_a,
           "metric"_a, "k"_a, "request"_a)
      .def_prop_ro("gpu", [](const KeptIndex& index) { return index.context().gpu(); })
      .def_prop_ro("is_inherited", [](const KeptIndex& index) { return index.context().is_inherited(); })
      .def("search", &KeptIndex::search, "queries"_a.none(), "type"_a, "k"_a, "request"_a);

  module.def("fit", fit_points, "points"_a, "type"_a, "start"_a.none(), "weights"_a.none(), "options"_a, "request"_a);
  module.def("predict", predict_points, "points"_a, "type"_a, "centres"_a, "metric"_a, "request"_a);
  module.def("why_no_gpu", [](int gpu) { return cuda::describe_card(gpu).unavailable; }, "gpu"_a);
}

}  // namespace kmbench::python
