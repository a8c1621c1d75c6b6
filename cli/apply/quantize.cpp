#include <fmt/core.h>

#include <cmath>
#include <numeric>

#include "bench/support/console.hpp"
#include "bench/support/outputs.hpp"
#include "cli/apply/cluster.hpp"
#include "cli/apply/commands.hpp"
#include "cli/apply/segment.hpp"
#include "cli/apply/summary.hpp"
#include "datasets/painting.hpp"
#include "datasets/write.hpp"

namespace kmbench::bench {
namespace {

bool is_picture(const std::string& path) { return data::image_format(path) != data::ImageFormat::none; }

data::Image read_image(const QuantizeRequest& request) {
  const std::string name = data::display_name(request.file);
  data::Image image = [&] {
    const std::jthread progress = show_progress("reading " + name);
    return data::parse_image(data::read_file(request.file), name, request.size);
  }();
  for (std::string& notice : image.notices) notice.insert(0, name + ": ");
  print_notices(image.notices);
  return image;
}

/// The grey level of each label in a label map: its own number.
data::Table label_levels(std::size_t k) {
  if (k > 0x10000) throw InputError("an image cannot hold labels above 65535; write --labels as .npy");
  return data::make_table(k <= 0x100 ? Element::uint8 : Element::uint16, k, 1, [&](auto* x) {
    for (std::size_t j = 0; j < k; ++j) x[j] = static_cast<Pointee<decltype(x)>>(j);
  });
}

void check_formats(const QuantizeRequest& request, const data::Image& image, std::size_t k) {
  const data::Table colours{{nullptr, image.pixels.type, k, image.pixels.d}};
  const data::Image plain;
  print_notices(data::check_format(request.out, {image, colours}));
  if (is_picture(request.palette)) data::check_format(request.palette, {plain, colours, {}, false});
  if (is_picture(request.labels)) data::check_format(request.labels, {plain, label_levels(k), {}, false});
}

/// As an image, it is one row with a pixel for each colour.
void write_palette(const data::AtomicFile& file, const data::Table& palette, const Strings& names) {
  if (!is_picture(file.path())) return data::write_table(file, palette, names);
  std::vector<std::uint32_t> labels(palette.n);
  std::iota(labels.begin(), labels.end(), 0);
  data::write_image(file, {{palette.n, 1}, palette, {labels.data(), sizeof labels[0], palette.n}, false});
}

void write_label_map(const data::AtomicFile& file, const data::Image& image, const Fit& fit) {
  if (!is_picture(file.path())) return data::write_labels(file, fit.labels, image.width);
  data::write_image(file, {{image.width, image.height}, label_levels(fit.counts.size()), fit.labels, false});
}

void write_outputs(const QuantizeRequest& request, const data::Image& image, const Segmentation& result,
                   const Strings& names) {
  const std::jthread progress = show_progress("writing " + request.out);
  Outputs outputs;
  data::write_image(outputs.add(request.out), {image, result.palette, result.fit.labels});
  if (!request.palette.empty()) write_palette(outputs.add(request.palette), result.palette, names);
  if (!request.labels.empty()) write_label_map(outputs.add(request.labels), image, result.fit);
  if (!request.centroids.empty()) data::write_table(outputs.add(request.centroids), centres_of(result.fit), names);
  outputs.commit();
}

}  // namespace

void quantize_command(const QuantizeRequest& request) {
  require_usable(Problem::kmeans, request.fit.implementation);
  data::require_table_name(request.centroids);
  for (const std::string& output : {request.palette, request.labels}) {
    if (!is_picture(output)) data::require_table_name(output);
  }
  check_outputs({request.file, start_file(request.fit)},
                {request.out, request.palette, request.labels, request.centroids});
  const std::optional<SavedCentres> start = read_start(request.fit);
  const data::Image image = read_image(request);
  check_formats(request, image, start ? start->n : request.fit.k);

  const Segmentation result = segment(image, request.fit, start);
  print_notices(result.fit.notices);
  const Strings names = data::channel_names(image);
  write_outputs(request, image, result, names);
  const bool unchanged = std::isinf(result.psnr);
  if (request.json) {
    const std::string more = fmt::format(R"(, "width": {}, "height": {}, "psnr": {})", image.width, image.height,
                                         unchanged ? "null" : fmt::format("{}", result.psnr));
    fmt::print("{}", summary_json(result.fit, names, more));
    return;
  }
  fmt::print("{}\n{}: {}x{}, PSNR {}\n", summary_text(result.fit, names), printable(request.out), image.width,
             image.height, unchanged ? "infinite: no pixel changed" : fmt::format("{:.2f} dB", result.psnr));
}

}  // namespace kmbench::bench
