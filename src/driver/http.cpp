#include "driver/http.h"

#include <curl/curl.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <chrono>
#include <fstream>
#include <utility>

#include "base/error.h"
#include "base/settings.h"

namespace spile::http {
namespace {

using CurlList = std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)>;

CurlList curl_list(const Strings& lines) {
  curl_slist* list = nullptr;
  for (const std::string& line : lines) list = curl_slist_append(list, line.c_str());
  return {list, curl_slist_free_all};
}

std::string host_and_port(const std::string& url) {
  const std::size_t start = url.contains("://") ? url.find("://") + 3 : 0;
  const std::string authority = url.substr(start, url.find_first_of("/?#", start) - start);
  return authority.substr(authority.rfind('@') + 1);
}

/// One request under way. libcurl calls its static methods, which must not throw.
struct Transfer {
  CURL* handle;
  const Request& request;
  const Cancellation& cancellation;
  std::chrono::seconds max_silence;

  Response response;
  std::ifstream upload;
  std::uint64_t upload_left = 0;
  std::ofstream download;
  curl_off_t moved_bytes = 0;
  std::chrono::steady_clock::time_point last_move = std::chrono::steady_clock::now();
  bool too_large = false;
  bool silent = false;

  /// Reads the status, and opens the file if the body belongs there.
  bool goes_to_file() {
    long status = 0;
    curl_easy_getinfo(handle, CURLINFO_RESPONSE_CODE, &status);
    response.status = static_cast<int>(status);
    if (request.response_file.empty() || !response.ok()) return false;
    if (!download.is_open()) download.open(request.response_file, std::ios::binary);
    return true;
  }

  static std::size_t receive(char* bytes, std::size_t /*one*/, std::size_t count, Transfer* self) {
    if (self->goes_to_file()) return self->download.write(bytes, static_cast<std::streamsize>(count)) ? count : 0;
    self->too_large = self->response.body.size() + count > self->request.max_response_bytes;
    return !self->too_large && best_effort([&] { self->response.body.append(bytes, count); }) ? count : 0;
  }

  static std::size_t supply(char* bytes, std::size_t /*one*/, std::size_t room, Transfer* self) {
    const std::size_t count = std::min<std::uint64_t>(room, self->upload_left);
    self->upload_left -= count;
    return self->upload.read(bytes, static_cast<std::streamsize>(count)) ? count : CURL_READFUNC_ABORT;
  }

  static int watch(Transfer* self, curl_off_t /*to_receive*/, curl_off_t received, curl_off_t /*to_send*/,
                   curl_off_t sent) {
    const auto now = std::chrono::steady_clock::now();
    if (std::exchange(self->moved_bytes, received + sent) != received + sent) self->last_move = now;
    self->silent = now - self->last_move > self->max_silence;
    return self->silent || self->cancellation.requested() ? 1 : 0;
  }
};

void set_text(CURL* handle, CURLoption option, const std::string& value) {
  if (!value.empty()) curl_easy_setopt(handle, option, value.c_str());
}

void set_options(CURL* handle, const Options& options) {
  curl_easy_setopt(handle, CURLOPT_PROTOCOLS_STR, "http,https");
  curl_easy_setopt(handle, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(handle, CURLOPT_PATH_AS_IS, 1L);
  curl_easy_setopt(handle, CURLOPT_TCP_KEEPALIVE, 1L);
  curl_easy_setopt(handle, CURLOPT_BUFFERSIZE, 256L << 10);
  curl_easy_setopt(handle, CURLOPT_USERAGENT, "spile");
  curl_easy_setopt(handle, CURLOPT_CONNECTTIMEOUT, static_cast<long>(options.connect_timeout_seconds));
  curl_easy_setopt(handle, CURLOPT_PROXY, options.proxy.c_str());
  curl_easy_setopt(handle, CURLOPT_NOPROXY, options.no_proxy.c_str());
  if (options.cookies) curl_easy_setopt(handle, CURLOPT_COOKIEFILE, "");
  if (options.gzip) curl_easy_setopt(handle, CURLOPT_ACCEPT_ENCODING, "gzip");
  set_text(handle, CURLOPT_USERNAME, options.user);
  set_text(handle, CURLOPT_PASSWORD, options.password);
  // Unlike OpenSSL, libcurl does not read the variable itself.
  curl_easy_setopt(handle, CURLOPT_CAINFO, std::getenv("SSL_CERT_FILE"));
  set_text(handle, CURLOPT_CAINFO, options.ca_file);
  set_text(handle, CURLOPT_SSLCERT, options.client_certificate);
  set_text(handle, CURLOPT_SSLKEY, options.client_key);
  // Always set: without it OpenSSL would ask on the terminal.
  curl_easy_setopt(handle, CURLOPT_KEYPASSWD, options.client_key_password.c_str());
}

void set_body(Transfer& transfer) {
  const Request& request = transfer.request;
  if (!request.body_file.empty()) {
    std::error_code failure;
    const std::uint64_t size = std::filesystem::file_size(request.body_file, failure);
    if (failure) throw Error(fmt("cannot read {}: {}", request.body_file.native(), failure.message()));
    transfer.upload.open(request.body_file, std::ios::binary);
    transfer.upload.seekg(static_cast<std::streamoff>(request.body_offset));
    transfer.upload_left = std::min(request.body_bytes, size - std::min(size, request.body_offset));
    curl_easy_setopt(transfer.handle, CURLOPT_UPLOAD, 1L);
    curl_easy_setopt(transfer.handle, CURLOPT_INFILESIZE_LARGE, static_cast<curl_off_t>(transfer.upload_left));
    curl_easy_setopt(transfer.handle, CURLOPT_READFUNCTION, &Transfer::supply);
    curl_easy_setopt(transfer.handle, CURLOPT_READDATA, &transfer);
  } else if (!request.body.empty() || request.method == "POST" || request.method == "PUT") {
    curl_easy_setopt(transfer.handle, CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request.body.size()));
    curl_easy_setopt(transfer.handle, CURLOPT_POSTFIELDS, request.body.empty() ? "" : request.body.data());
  }
}

Error transfer_error(const Transfer& transfer, CURLcode code, const std::string& detail) {
  const std::string server = host_and_port(transfer.request.url);
  if (transfer.too_large) {
    return Error(fmt("the answer of {} is larger than {} bytes", server,
                     with_commas(static_cast<std::int64_t>(transfer.request.max_response_bytes))));
  }
  if (transfer.silent) {
    return Error(fmt("{} sent nothing for {} s", server, transfer.max_silence.count()), {}, ErrorKind::passing);
  }
  if (transfer.download.fail()) {
    return Error(fmt("cannot write {}", transfer.request.response_file.native()), "check that the disk has room",
                 ErrorKind::passing);
  }
  // The detail of a malformed URL or proxy would repeat it, with its password.
  const bool may_quote = code == CURLE_URL_MALFORMAT || code == CURLE_COULDNT_RESOLVE_PROXY;
  const std::string message =
      fmt("no answer from {}: {}", server, may_quote || detail.empty() ? curl_easy_strerror(code) : detail);
  constexpr std::array passing{
      CURLE_COULDNT_RESOLVE_HOST, CURLE_COULDNT_CONNECT,  CURLE_OPERATION_TIMEDOUT, CURLE_PARTIAL_FILE,
      CURLE_GOT_NOTHING,          CURLE_SEND_ERROR,       CURLE_RECV_ERROR,         CURLE_HTTP2,
      CURLE_HTTP2_STREAM,         CURLE_SEND_FAIL_REWIND, CURLE_SSL_CONNECT_ERROR};
  return Error(message, {}, std::ranges::contains(passing, code) ? ErrorKind::passing : ErrorKind::failed);
}

}  // namespace

std::string Response::header(const std::string& lower_case_name) const {
  const auto found = headers.find(lower_case_name);
  return found == headers.end() ? std::string() : found->second;
}

Client::Client(Options options) : options_(std::move(options)), handle_(curl_easy_init(), curl_easy_cleanup) {
  if (!handle_) throw Error("cannot start libcurl");
}

Response Client::send(const Request& request, const Cancellation& cancellation, std::string room) {
  cancellation.check();
  CURL* handle = handle_.get();
  // Connections and cookies outlive the reset.
  curl_easy_reset(handle);
  set_options(handle, options_);

  Transfer transfer{handle, request, cancellation, std::chrono::seconds(options_.silence_timeout_seconds)};
  room.clear();
  transfer.response.body = std::move(room);
  std::array<char, CURL_ERROR_SIZE> detail{};
  const CurlList headers = curl_list(request.headers);
  const CurlList route = curl_list(options_.connect_to.empty() ? Strings{} : Strings{"::" + options_.connect_to});
  set_body(transfer);
  curl_easy_setopt(handle, CURLOPT_URL, request.url.c_str());
  curl_easy_setopt(handle, CURLOPT_CUSTOMREQUEST, request.method.c_str());
  if (request.method == "HEAD") curl_easy_setopt(handle, CURLOPT_NOBODY, 1L);
  curl_easy_setopt(handle, CURLOPT_FRESH_CONNECT, request.at_most_once ? 1L : 0L);
  curl_easy_setopt(handle, CURLOPT_HTTPHEADER, headers.get());
  curl_easy_setopt(handle, CURLOPT_CONNECT_TO, route.get());
  curl_easy_setopt(handle, CURLOPT_ERRORBUFFER, detail.data());
  curl_easy_setopt(handle, CURLOPT_WRITEFUNCTION, &Transfer::receive);
  curl_easy_setopt(handle, CURLOPT_WRITEDATA, &transfer);
  curl_easy_setopt(handle, CURLOPT_XFERINFOFUNCTION, &Transfer::watch);
  curl_easy_setopt(handle, CURLOPT_XFERINFODATA, &transfer);
  curl_easy_setopt(handle, CURLOPT_NOPROGRESS, 0L);

  const CURLcode code = curl_easy_perform(handle);
  // Closing a connection later may call back, when the transfer is gone.
  curl_easy_setopt(handle, CURLOPT_NOPROGRESS, 1L);
  curl_easy_setopt(handle, CURLOPT_ERRORBUFFER, nullptr);
  if (code != CURLE_OK) cancellation.check();
  if (code == CURLE_OK && transfer.goes_to_file()) transfer.download.close();
  if (code != CURLE_OK || transfer.download.fail()) throw transfer_error(transfer, code, detail.data());

  curl_header* header = nullptr;
  while ((header = curl_easy_nextheader(handle, CURLH_HEADER, -1, header)) != nullptr) {
    transfer.response.headers[lower(header->name)] = header->value;
  }
  return std::move(transfer.response);
}

std::string percent_encoded(std::string_view text, std::string_view kept) {
  std::string result;
  for (const char& letter : text) {
    const bool plain = std::isalnum(static_cast<unsigned char>(letter)) != 0 ||
                       std::string_view("-._~").contains(letter) || kept.contains(letter);
    result += plain ? std::string{letter} : "%" + upper(to_hex({&letter, 1}));
  }
  return result;
}

std::string percent_decoded(std::string_view text) {
  std::string result;
  for (std::size_t at = 0; at < text.size(); ++at) {
    unsigned char byte = 0;
    const bool encoded = text[at] == '%' && at + 2 < text.size() &&
                         std::from_chars(&text[at + 1], &text[at] + 3, byte, 16).ptr == &text[at] + 3;
    result += encoded ? static_cast<char>(byte) : text[at];
    if (encoded) at += 2;
  }
  return result;
}

double retry_after_seconds(const Response& response) {
  const std::string value = response.header("retry-after");
  if (const auto seconds = parse_integer(value)) return std::max(0.0, static_cast<double>(*seconds));
  return std::max(0.0, static_cast<double>(curl_getdate(value.c_str(), nullptr)) - wall_clock_seconds());
}

}  // namespace spile::http
