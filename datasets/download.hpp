#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "datasets/files.hpp"

namespace kmbench::data {

struct Address {
  std::string url;
  std::string name;  ///< for messages. A user's own URL may hold a password or a token anywhere, so it is never shown.
};

/// One or more: those that the environment variable lists, or else the `usual` ones. Blanks part them.
std::vector<Address> addresses_from(const char* variable, std::string_view usual);

/// The body at an HTTP or HTTPS address. Throws InputError if the server does not answer within a few seconds, stalls,
/// or sends more than `limit` bytes.
std::string download(const Address& address, std::size_t limit);

/// `count` bytes of the body, from `first` on. Only those are asked for, though the server may send the whole.
std::string download_part(const Address& address, std::size_t first, std::size_t count);

/// A data set's file in KMBENCH_DATA_DIR, else in the cache; empty if it is in neither.
fs::path find_kept(std::string_view name);

/// False under KMBENCH_OFFLINE, or with no cache to download to.
bool downloads_allowed();

/// In lower-case hexadecimal.
std::string sha256(std::string_view bytes);

}  // namespace kmbench::data
