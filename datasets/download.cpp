#include "datasets/download.hpp"

#include <curl/curl.h>
#include <fmt/core.h>
#include <openssl/evp.h>

#include <algorithm>
#include <array>
#include <memory>
#include <sstream>

#include "kmbench/error.hpp"

namespace kmbench::data {
namespace {

constexpr long patience_seconds = 5;
constexpr long whole_body = 200;

struct Body {
  std::string bytes;
  std::size_t limit;
  CURL* curl = nullptr;
  std::size_t unwanted = 0;  ///< bytes still to drop if the server ignores the range
};

std::size_t receive(const char* piece, std::size_t /*size*/, std::size_t count, void* target) {
  auto& body = *static_cast<Body*>(target);
  long status = 0;
  curl_easy_getinfo(body.curl, CURLINFO_RESPONSE_CODE, &status);
  const std::size_t dropped = status == whole_body ? std::min(body.unwanted, count) : 0;
  body.unwanted -= dropped;
  body.bytes.append(piece + dropped, count - dropped);
  return body.bytes.size() > body.limit ? 0 : count;
}

/// Stops once it has more than the body's limit. An empty range asks for everything.
std::string transfer(const Address& address, const std::string& range, Body body) {
  const std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> curl(curl_easy_init(), curl_easy_cleanup);
  if (!curl) throw InputError("libcurl did not start");
  body.curl = curl.get();
  curl_easy_setopt(curl.get(), CURLOPT_URL, address.url.c_str());
  if (!range.empty()) curl_easy_setopt(curl.get(), CURLOPT_RANGE, range.c_str());
  curl_easy_setopt(curl.get(), CURLOPT_USERAGENT, "kmbench");
  curl_easy_setopt(curl.get(), CURLOPT_FOLLOWLOCATION, 1L);
  curl_easy_setopt(curl.get(), CURLOPT_MAXREDIRS, 10L);
  curl_easy_setopt(curl.get(), CURLOPT_FAILONERROR, 1L);
  curl_easy_setopt(curl.get(), CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(curl.get(), CURLOPT_CONNECTTIMEOUT, patience_seconds);
  curl_easy_setopt(curl.get(), CURLOPT_LOW_SPEED_TIME, patience_seconds);
  curl_easy_setopt(curl.get(), CURLOPT_LOW_SPEED_LIMIT, 10'000L);
  curl_easy_setopt(curl.get(), CURLOPT_WRITEFUNCTION, receive);
  curl_easy_setopt(curl.get(), CURLOPT_WRITEDATA, &body);
  const CURLcode status = curl_easy_perform(curl.get());
  if (status != CURLE_OK && body.bytes.size() <= body.limit) {
    long answer = 0;
    curl_easy_getinfo(curl.get(), CURLINFO_RESPONSE_CODE, &answer);
    // libcurl's fuller account can quote a proxy's address, with its password.
    throw InputError(fmt::format("{}: {}{}", address.name, curl_easy_strerror(status),
                                 answer >= 400 ? fmt::format(" ({})", answer) : ""));
  }
  return std::move(body.bytes);
}

}  // namespace

std::vector<Address> addresses_from(const char* variable, std::string_view usual) {
  const std::string chosen = environment(variable);
  std::istringstream urls(chosen.empty() ? std::string(usual) : chosen);
  std::vector<Address> addresses;
  for (std::string url; urls >> url;)
    addresses.push_back({url, chosen.empty() ? url : fmt::format("address {} of {}", addresses.size() + 1, variable)});
  if (addresses.empty()) throw InputError(fmt::format("{} holds only blanks", variable));
  return addresses;
}

std::string download(const Address& address, std::size_t limit) {
  std::string bytes = transfer(address, {}, {.limit = limit});
  if (bytes.size() > limit) throw InputError(fmt::format("{}: it sent more than {} bytes", address.name, limit));
  return bytes;
}

std::string download_part(const Address& address, std::size_t first, std::size_t count) {
  std::string bytes =
      transfer(address, fmt::format("{}-{}", first, first + count - 1), {.limit = count, .unwanted = first});
  if (bytes.size() < count) throw InputError(fmt::format("{}: it ends before byte {}", address.name, first + count));
  bytes.resize(count);
  return bytes;
}

fs::path find_kept(std::string_view name) {
  for (const fs::path& folder : {fs::path(environment("KMBENCH_DATA_DIR")), cache_directory()}) {
    if (std::error_code ignored; !folder.empty() && fs::exists(folder / name, ignored)) return folder / name;
  }
  return {};
}

bool downloads_allowed() { return environment("KMBENCH_OFFLINE").empty() && !cache_directory().empty(); }

std::string sha256(std::string_view bytes) {
  std::array<unsigned char, 32> digest{};
  if (EVP_Digest(bytes.data(), bytes.size(), digest.data(), nullptr, EVP_sha256(), nullptr) != 1) {
    throw std::runtime_error("OpenSSL could not compute SHA-256");
  }
  std::string text;
  for (const unsigned char byte : digest) text += fmt::format("{:02x}", byte);
  return text;
}

}  // namespace kmbench::data
