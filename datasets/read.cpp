#include "datasets/read.hpp"

#include <fmt/core.h>

#include "datasets/columns.hpp"
#include "datasets/formats/formats.hpp"
#include "datasets/gzip.hpp"
#include "datasets/image.hpp"
#include "datasets/limits.hpp"
#include "datasets/npy.hpp"
#include "datasets/sparse.hpp"
#include "datasets/text/encoding.hpp"
#include "datasets/text/lines.hpp"
#include "datasets/text/parse.hpp"
#include "kmbench/error.hpp"
#include "library/core/resources.hpp"

namespace kmbench::data {
namespace {

using FormatReader = NamedTable (*)(const InputFile&);

NamedTable read_pixels(const InputFile& source) {
  const std::size_t size = source.file.bytes.size();
  if (is_raw(source.name) && (size == 0 || size % 3 != 0))
    source.fail(fmt::format("it has {} bytes, which is not three for each colour", size));
  const auto row = is_raw(source.name) ? std::optional(ImageSize{size / 3, 1}) : std::nullopt;
  const Image image = parse_image(source.file, source.name, row);
  NamedTable table{image.pixels, channel_names(image)};
  table.has_one_unit = true;
  for (const std::string& notice : image.notices) table.notices.push_back(fmt::format("{}: {}", source.name, notice));
  if (image.alpha.n > 0)
    table.notices.push_back(fmt::format("{}: left out its alpha; every pixel is a point", source.name));
  return select_from(std::move(table), source);
}

NamedTable read_array(const InputFile& source) { return select_from({parse_npy(source.file, source.name)}, source); }

/// For the formats that may hold bytes other than text; null for the rest.
FormatReader binary_reader(const InputFile& source) {
  const std::string_view bytes = source.file.bytes;
  const std::string extension = source.extension();
  if (is_raw(source.name)) return read_pixels;
  if (is_npy(bytes) || extension == ".npy") return read_array;
  if (is_vecs(extension)) return read_vecs;
  if (is_safetensors(bytes) || extension == ".safetensors") return read_safetensors;
  // A column named P2 opens as a PGM image does.
  const bool text = bytes.starts_with('P') && (extension == ".csv" || extension == ".tsv" || extension == ".txt");
  if (is_image(bytes) && !text) return read_pixels;
  if (is_ply(bytes)) return read_ply;
  return is_pcd(bytes) ? read_pcd : nullptr;
}

/// Refuses text with an endless line while it still arrives from a pipe or from gzip.
Watch line_watch(const std::string& name, const ReadOptions& options) {
  return [&, checked = std::size_t{0}](std::string_view bytes) mutable {
    if (checked == SIZE_MAX || bytes.size() - checked <= max_line_bytes) return;
    const InputFile source{{bytes}, name, options};
    if (checked == 0) {
      if (is_gzip(bytes) || binary_reader(source) != nullptr) {
        checked = SIZE_MAX;
        return;
      }
      refuse_foreign_bytes(source);
      narrow_text({bytes.substr(0, 4096)}, name);
    }
    checked = require_short_lines(source, checked);
  };
}

}  // namespace

void InputFile::fail(std::string_view what) const { throw InputError(fmt::format("{}: {}", name, what)); }

void InputFile::fail(std::size_t line, std::string_view what) const {
  throw InputError(fmt::format("{}:{}: {}", name, line, what));
}

void InputFile::require_shape(std::size_t n, std::size_t d) const try {
  data::require_shape(n, d);
} catch (const InputError& error) {
  fail(error.what());
}

std::string InputFile::extension() const {
  return extension_of(extension_of(name) == ".gz" ? fs::path(name).stem() : fs::path(name));
}

InputFile open_input(const fs::path& path, const ReadOptions& options) {
  const std::string name = display_name(path);
  const Blob file = read_file(path, line_watch(name, options));
  // These open with their data, which may be any bytes.
  if (is_raw(name) || is_vecs(extension_of(name)) || !is_gzip(file.bytes) || is_safetensors(file.bytes))
    return {file, name, options};
  // A growing string holds up to three times its text for a moment.
  return {Blob::of(gunzip(file.bytes, name, usable_bytes() / 3, line_watch(name, options))), name, options};
}

namespace {

std::variant<NamedTable, SparseTable> read_any(const InputFile& source, bool takes_sparse) {
  const FormatReader reader = binary_reader(source);
  if (!source.options.tensor.empty() && reader != read_safetensors) source.fail("--tensor is for safetensors files");
  if (reader != nullptr) {
    if (!source.options.skip_lines.empty()) source.fail("--skip-lines is for tables of text");
    return reader(source);
  }
  refuse_foreign_bytes(source);
  InputFile text{narrow_text(source.file, source.name), source.name, source.options};
  require_short_lines(text);
  text.file = without_skipped_lines(text);
  if (is_sparse_text(text)) {
    if (!takes_sparse) source.fail("it holds a sparse table, which only `fit` takes, as its points");
    return read_sparse_text(text);
  }
  if (text.options.takes_flags) refuse_foreign_text(text);
  if (is_arff(text.file.bytes)) return read_arff(text);
  return is_pts(text) ? read_pts(text) : parse_text(text);
}

}  // namespace

NamedTable read_table(const InputFile& source) { return std::get<NamedTable>(read_any(source, false)); }

std::variant<NamedTable, SparseTable> read_dense_or_sparse(const InputFile& source) { return read_any(source, true); }

}  // namespace kmbench::data
