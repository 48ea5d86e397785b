#include "workspace/secrets.h"

#include <fcntl.h>
#include <sodium.h>

#include <fstream>

#include "base/error.h"
#include "base/file_descriptor.h"
#include "base/text.h"

namespace spile {
namespace {

constexpr std::size_t nonce_bytes = crypto_secretbox_NONCEBYTES;
constexpr std::size_t added_bytes = nonce_bytes + crypto_secretbox_MACBYTES;

unsigned char* bytes(std::string& text) { return reinterpret_cast<unsigned char*>(text.data()); }

}  // namespace

std::string Secrets::key(bool create) {
  const std::scoped_lock lock(mutex_);
  std::string key(crypto_secretbox_KEYBYTES, '\0');
  if (std::ifstream(key_file_, std::ios::binary).read(key.data(), std::ssize(key)) || !create) return key;
  crypto_secretbox_keygen(bytes(key));
  const FileDescriptor file(::open(key_file_.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR));
  if (write(file.get(), key.data(), key.size()) != std::ssize(key) || fsync(file.get()) != 0) {
    throw Error(fmt("cannot write {}", key_file_.native()), "check the workspace's permissions and free space");
  }
  return key;
}

std::string Secrets::seal(const std::string& text) {
  std::string secret = key(true);
  std::string plain = text;
  std::string sealed(added_bytes + text.size(), '\0');
  randombytes_buf(sealed.data(), nonce_bytes);
  crypto_secretbox_easy(bytes(sealed) + nonce_bytes, bytes(plain), plain.size(), bytes(sealed), bytes(secret));
  return to_hex(sealed);
}

std::string Secrets::open(const std::string& sealed) {
  std::string secret = key(false);
  std::string box(std::max(sealed.size() / 2, added_bytes), '\0');
  sodium_hex2bin(bytes(box), box.size(), sealed.data(), sealed.size(), nullptr, nullptr, nullptr);
  std::string text(box.size() - added_bytes, '\0');
  if (crypto_secretbox_open_easy(bytes(text), bytes(box) + nonce_bytes, box.size() - nonce_bytes, bytes(box),
                                 bytes(secret)) != 0) {
    throw Error(fmt("cannot read a stored connection: {} is missing or not the one that it was stored with",
                    key_file_.native()),
                "copy that file from a backup, or give the URL again with `spile connection add` or `spile replicate`");
  }
  return text;
}

}  // namespace spile
