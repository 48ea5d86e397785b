#include "target/lake/s3_folder.h"

#include <algorithm>
#include <ctime>
#include <pugixml.hpp>

#include "base/error.h"
#include "driver/http.h"
#include "target/lake/local_folder.h"
#include "target/lake/s3_signature.h"

namespace spile {
namespace {

using http::percent_encoded;

constexpr int s3_not_found = 404;
constexpr int s3_precondition_failed = 412;
constexpr int s3_attempts = 5;
constexpr std::uint64_t s3_part_bytes = std::uint64_t{16} << 20;
constexpr std::uint64_t s3_max_parts = 10'000;

/// An answer's XML, in which a missing element reads as empty.
class S3Document {
 public:
  explicit S3Document(const std::string& body) { document_.load_buffer(body.data(), body.size()); }

  [[nodiscard]] pugi::xml_node root() const { return document_.document_element(); }
  [[nodiscard]] std::string text(const char* name) const { return root().child_value(name); }
  [[nodiscard]] bool is(std::string_view name) const { return root().name() == name; }

 private:
  pugi::xml_document document_;
};

std::int64_t iso_time_ms(const char* text) {
  std::tm parts{};
  // A time that cannot be read must not make a file look old.
  return strptime(text, "%Y-%m-%dT%H:%M:%S", &parts) == nullptr ? INT64_MAX : std::int64_t{timegm(&parts)} * 1000;
}

std::string bucket_url(const FolderAddress& address) {
  if (!address.server.empty()) return fmt("{}/{}", address.server, address.bucket);
  const std::string host = fmt("s3.{}.amazonaws.com{}", address.region, address.region.starts_with("cn-") ? ".cn" : "");
  // Amazon's certificate covers one label before its host.
  return address.bucket.contains('.') ? fmt("https://{}/{}", host, address.bucket)
                                      : fmt("https://{}.{}", address.bucket, host);
}

class S3Folder final : public Folder {
 public:
  S3Folder(FolderAddress address, std::filesystem::path scratch, Cancellation cancellation)
      : address_(std::move(address)),
        prefix_(address_.path.empty() ? "" : address_.path + "/"),
        scratch_(std::move(scratch)),
        cancellation_(std::move(cancellation)),
        client_(http::Options()) {}

  std::vector<FileEntry> list(const std::string& subfolder, const std::string& after) override {
    const std::string query = fmt("{}/?list-type=2&prefix={}", bucket_url(address_),
                                  percent_encoded(subfolder.empty() ? prefix_ : prefix_ + subfolder + "/"));
    std::vector<FileEntry> files;
    for (std::string from = after.empty() ? "" : "&start-after=" + percent_encoded(prefix_ + after);;) {
      const S3Document page(expect("list", subfolder, {.url = query + from}).body);
      if (!page.is("ListBucketResult")) {
        throw Error(fmt("cannot list {}: the server's answer is not that of S3", shown(subfolder)),
                    "check the URL's endpoint");
      }
      for (const pugi::xml_node object : page.root().children("Contents")) {
        const std::string key = object.child_value("Key");
        // Consoles make empty objects that stand for folders.
        if (!key.starts_with(prefix_) || key.ends_with('/')) continue;
        files.push_back({key.substr(prefix_.size()), object.child("Size").text().as_llong(),
                         iso_time_ms(object.child_value("LastModified"))});
      }
      if (page.text("IsTruncated") != "true") break;
      from = "&continuation-token=" + percent_encoded(page.text("NextContinuationToken"));
    }
    std::ranges::sort(files, {}, &FileEntry::name);
    return files;
  }

  std::optional<std::string> read(const std::string& name) override {
    http::Response response = send({.url = url_of(name), .max_response_bytes = SIZE_MAX});
    if (response.status == s3_not_found && S3Document(response.body).text("Code") == "NoSuchKey") return std::nullopt;
    if (!response.ok()) throw refusal("read", name, response);
    return std::move(response.body);
  }

  LocalFile fetch(const std::string& name) override {
    LocalFile file = scratch_file();
    expect("read", name, {.url = url_of(name), .response_file = *file});
    return file;
  }

  bool put_if_absent(const std::string& name, std::string_view bytes) override {
    const http::Response response = send(put_request(name, bytes, {"If-None-Match: *"}));
    if (response.ok()) return true;
    if (response.status != s3_precondition_failed) throw refusal("write", name, response);
    // The object may be from an earlier attempt of this very call, whose reply was lost.
    return read(name) == bytes;
  }

  void put(const std::string& name, std::string_view bytes) override {
    expect("write", name, put_request(name, bytes));
  }

  std::int64_t upload(const std::string& name,
                      const std::function<void(const std::filesystem::path&)>& write) override {
    const LocalFile file = scratch_file();
    write(*file);
    const std::uint64_t bytes = std::filesystem::file_size(*file);
    if (bytes > s3_part_bytes) {
      upload_in_parts(name, *file, bytes);
    } else {
      expect("write", name, {.method = "PUT", .url = url_of(name), .body_file = *file});
    }
    return static_cast<std::int64_t>(bytes);
  }

  void remove(const std::string& name) override { expect("remove", name, {.method = "DELETE", .url = url_of(name)}); }

 private:
  [[nodiscard]] std::string url_of(const std::string& name) const {
    return fmt("{}/{}", bucket_url(address_), percent_encoded(prefix_ + name, "/"));
  }
  [[nodiscard]] std::string shown(const std::string& name) const {
    return fmt("s3://{}/{}{}", address_.bucket, prefix_, name);
  }

  [[nodiscard]] http::Request put_request(const std::string& name, std::string_view bytes, Strings headers = {}) const {
    headers.emplace_back("Content-Type: application/octet-stream");
    return {.method = "PUT", .url = url_of(name), .headers = std::move(headers), .body = bytes};
  }

  [[nodiscard]] LocalFile scratch_file() const {
    std::error_code ignored;
    std::filesystem::create_directories(scratch_, ignored);
    return temporary_file(scratch_ / ("s3-" + random_hex(16)));
  }

  /// 409 is the answer to a conditional write that met another one under way. A request that takes long may be
  /// answered with 200 and then an error.
  static bool may_pass(const http::Request& request, const http::Response& response) {
    return response.status == 409 || response.status == 429 || (response.status >= 500 && response.status != 501) ||
           (request.method == "POST" && response.ok() && S3Document(response.body).is("Error"));
  }

  /// Tries again, with growing pauses, while that may help.
  http::Response send(const http::Request& request) {
    for (int attempt = 1;; ++attempt) {
      try {
        http::Response response = client_.send(signed_for_s3(request, address_), cancellation_);
        if (!may_pass(request, response)) return response;
        if (attempt == s3_attempts) {
          throw Error(fmt("the store of s3://{} keeps answering {}", address_.bucket, answer_text(response)),
                      "run the command again later", ErrorKind::passing);
        }
      } catch (const Error& error) {
        if (error.kind() != ErrorKind::passing || attempt == s3_attempts) throw;
      }
      cancellation_.sleep(std::chrono::milliseconds(50 << attempt));
    }
  }

  http::Response expect(const char* action, const std::string& name, const http::Request& request) {
    http::Response response = send(request);
    if (!response.ok()) throw refusal(action, name, response);
    return response;
  }

  /// Without the store's own message, which may repeat the key or the token.
  static std::string answer_text(const http::Response& response) {
    return std::string(trim(fmt("{} {}", response.status, S3Document(response.body).text("Code"))));
  }

  [[nodiscard]] Error refusal(const char* action, const std::string& name, const http::Response& response) const {
    const std::string region = response.header("x-amz-bucket-region");
    std::string hint =
        "check the URL's endpoint, region and keys, and that these may list, read, write and delete there";
    if (S3Document(response.body).text("Code") == "NoSuchBucket") hint = "make the bucket first";
    if (!region.empty() && region != address_.region) hint = fmt("give the bucket's region, as region={}", region);
    const bool is_skewed = S3Document(response.body).text("Code") == "RequestTimeTooSkewed";
    return Error(fmt("cannot {} {}: the store answered {}", action, shown(name), answer_text(response)),
                 is_skewed ? "set this machine's clock right" : hint,
                 is_skewed ? ErrorKind::passing : ErrorKind::failed);
  }

  /// One request may carry at most 5 GB, and a failure costs only one part.
  void upload_in_parts(const std::string& name, const std::filesystem::path& file, std::uint64_t bytes) {
    const Strings type = {"Content-Type: application/octet-stream"};
    const S3Document begun(
        expect("write", name, {.method = "POST", .url = url_of(name) + "?uploads=", .headers = type}).body);
    const std::string upload = fmt("{}?uploadId={}", url_of(name), percent_encoded(begun.text("UploadId")));
    try {
      const std::uint64_t part_bytes = std::max(s3_part_bytes, (bytes / s3_max_parts) + 1);
      std::string parts;
      for (std::uint64_t number = 1; (number - 1) * part_bytes < bytes; ++number) {
        const http::Response part = expect("write", name,
                                           {.method = "PUT",
                                            .url = fmt("{}&partNumber={}", upload, number),
                                            .body_file = file,
                                            .body_offset = (number - 1) * part_bytes,
                                            .body_bytes = part_bytes});
        parts += fmt("<Part><PartNumber>{}</PartNumber><ETag>{}</ETag></Part>", number, part.header("etag"));
      }
      parts = fmt("<CompleteMultipartUpload>{}</CompleteMultipartUpload>", parts);
      expect("write", name, {.method = "POST", .url = upload, .headers = type, .body = parts});
    } catch (const Error&) {
      // The store keeps, and bills, the parts of an upload until it is ended.
      best_effort([&] { S3Folder(address_, scratch_, {}).send({.method = "DELETE", .url = upload}); });
      throw;
    }
  }

  FolderAddress address_;
  std::string prefix_;
  std::filesystem::path scratch_;
  Cancellation cancellation_;
  http::Client client_;
};

}  // namespace

std::unique_ptr<Folder> open_s3_folder(FolderAddress address, std::filesystem::path scratch,
                                       Cancellation cancellation) {
  if (address.access_key_id.empty() || address.secret_access_key.empty()) {
    throw usage_error(fmt("there are no keys for s3://{}", address.bucket),
                      "set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or give access_key_id and secret_access_key in "
                      "the URL");
  }
  return std::make_unique<S3Folder>(std::move(address), std::move(scratch), std::move(cancellation));
}

}  // namespace spile
