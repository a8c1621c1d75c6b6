#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "datasets/formats/formats.hpp"
#include "datasets/stored.hpp"
#include "datasets/text/encoding.hpp"
#include "datasets/text/lines.hpp"

namespace kmbench::data {
namespace {

struct Foreign {
  std::string_view mark;
  std::string_view what;
  std::string_view module;  ///< that loads it, beside NumPy
  std::string_view load;    ///< a Python expression, with {0} for the file's name
};

constexpr std::string_view mesh_vertices = "trimesh.load({0}, force='mesh').vertices";
constexpr Foreign workbook{"", "an Excel workbook (.xlsx or .xls)", "pandas",
                           "pandas.read_excel({0}).select_dtypes('number')"};

std::string python_string(std::string_view text) {
  std::string literal = "'";
  for (const char letter : text) {
    const bool plain = static_cast<unsigned char>(letter) >= ' ' && letter != '\'' && letter != '\\';
    literal += plain ? std::string(1, letter) : fmt::format("\\x{:02x}", int{letter});
  }
  return literal + '\'';
}

[[noreturn]] void refuse(const InputFile& source, const Foreign& format, std::string_view member = "NAME") {
  source.fail(
      fmt::format("it is {}, which kmbench does not read; convert it in Python: import numpy{}{}; "
                  "numpy.save('points.npy', {})",
                  format.what, format.module.empty() ? "" : ", ", format.module,
                  fmt::format(fmt::runtime(format.load), python_string(source.name), python_string(member))));
}

[[noreturn]] void refuse_zip(const InputFile& source) {
  const std::string_view bytes = source.file.bytes;
  constexpr std::size_t name_at = 30;
  const std::string_view member =
      bytes.size() < name_at ? ""
                             : bytes.substr(name_at, static_cast<std::size_t>(StoredType{'u', 2}.value_at(&bytes[26])));
  if (member.ends_with(".npy"))
    refuse(source, {"", "a .npz archive", "", "numpy.load({0})[{1}]"}, as_utf8(member.substr(0, member.size() - 4)));
  if (member.ends_with("data.pkl"))
    refuse(source, {"", "a PyTorch file", "torch", "torch.load({0}, 'cpu', weights_only=True).detach().float()"});
  if (source.extension() == ".xlsx" || member.starts_with("[Content_Types]")) refuse(source, workbook);
  source.fail("it is a zip archive, as .xlsx and .npz files are; unpack it, or save the table as CSV or .npy");
}

/// With more than vertices, which by themselves are a table.
bool is_obj(const InputFile& text) {
  constexpr std::array<std::string_view, 11> statements{"f", "vn", "vt", "vp",     "l",     "p",
                                                        "o", "g",  "s",  "mtllib", "usemtl"};
  const bool named = text.extension() == ".obj";
  bool vertices = false;
  bool others = false;
  for (Lines lines(text.file.bytes); const auto line = lines.next_filled('#');) {
    const std::string_view key = line->substr(0, line->find_first_of(" \t"));
    if (key != "v" && std::ranges::count(statements, key) == 0 && !(named && vertices)) return false;
    vertices = vertices || (key == "v" && words_of(*line).size() >= 4);
    others = others || key != "v";
    if (named && vertices && others) break;
  }
  return vertices && others;
}

}  // namespace

void refuse_foreign_bytes(const InputFile& source) {
  constexpr std::array<Foreign, 8> loadable{{
      {"\xd0\xcf\x11\xe0", workbook.what, workbook.module, workbook.load},
      {"PAR1\x15", "a Parquet file", "pandas", "pandas.read_parquet({0}).select_dtypes('number')"},
      {{"ARROW1\0", 7}, "an Arrow or Feather file", "pandas", "pandas.read_feather({0}).select_dtypes('number')"},
      {"\x89HDF", "an HDF5 file", "h5py", "h5py.File({0})[{1}][:]"},
      {"MATLAB 7.3 MAT", "a MATLAB file in HDF5", "h5py", "h5py.File({0})[{1}][:].T"},
      {"MATLAB 5.0 MAT", "a MATLAB file", "scipy.io", "scipy.io.loadmat({0})[{1}]"},
      {"LASF", "a LAS or LAZ point cloud", "laspy", "laspy.read({0}).xyz"},
      {{"glTF\2\0", 6}, "a glTF scene", "trimesh", mesh_vertices},
  }};
  constexpr std::array<std::pair<std::string_view, std::string_view>, 10> others{{
      {"BZh91AY", "packed with bzip2; unpack it into a pipe, and read -"},
      {"\xfd\x37zXZ", "packed with xz; unpack it into a pipe, and read -"},
      {"\x28\xb5\x2f\xfd", "packed with zstd; unpack it into a pipe, and read -"},
      {"GIF87a", "a GIF image; save it as PNG"},
      {"GIF89a", "a GIF image; save it as PNG"},
      {"RDX2\n", "an R data file; save the table with write.csv"},
      {"RDX3\n", "an R data file; save the table with write.csv"},
      {{"X\n\0\0\0", 5}, "an R data file; save the table with write.csv"},
      {"SQLite format 3", "an SQLite database; export the table as CSV"},
      {"version https://git-lfs", "a Git LFS pointer; run `git lfs pull`"},
  }};
  const std::string_view bytes = source.file.bytes;
  if (bytes.starts_with("PK\x03\x04")) refuse_zip(source);
  const bool binary = bytes.substr(0, 4096).find('\0') != std::string_view::npos;
  for (const Foreign& format : loadable) {
    // A column may be named LASF.
    if (bytes.starts_with(format.mark) && (binary || format.mark != "LASF")) refuse(source, format);
  }
  if (source.extension() == ".stl") refuse(source, {"", "an STL mesh", "trimesh", mesh_vertices});
  for (const auto& [mark, what] : others) {
    if (bytes.starts_with(mark)) source.fail(fmt::format("it is {}", what));
  }
}

void refuse_foreign_text(const InputFile& text) {
  if (is_obj(text))
    refuse(text,
           {"", "a Wavefront OBJ mesh", "",
            "numpy.loadtxt([l for l in open({0}, errors='replace') if l.split()[:1] == ['v']], usecols=(1, 2, 3))"});
  const std::string_view start = Lines(text.file.bytes).next_filled('#').value_or("");
  if (text.extension() == ".off" && start.find("OFF") <= 2) refuse(text, {"", "an OFF mesh", "trimesh", mesh_vertices});
  // Split at its commas, a list of lists would lose its first and last columns as text.
  if (start.starts_with("[[") || start.starts_with("{\"") || start.starts_with("[{") || start == "[" || start == "{") {
    refuse(text, {"", "JSON, or an array as a program prints it", "pandas",
                  text.extension() == ".jsonl" ? "pandas.read_json({0}, lines=True).select_dtypes('number')"
                                               : "pandas.read_json({0}).select_dtypes('number')"});
  }
}

}  // namespace kmbench::data
