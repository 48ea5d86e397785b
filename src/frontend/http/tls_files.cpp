#include "frontend/http/tls_files.h"

#include <openssl/err.h>
#include <openssl/ssl.h>

#include <cstring>
#include <memory>

#include "base/error.h"
#include "base/text.h"

namespace spile::web {

void check_tls_files(const std::string& certificate_file, const std::string& key_file) {
  const std::unique_ptr<SSL_CTX, void (*)(SSL_CTX*)> context(SSL_CTX_new(TLS_server_method()), SSL_CTX_free);
  SSL_CTX_set_default_passwd_cb(context.get(), [](char*, int, int, void*) { return -1; });
  const auto require = [](int result, const char* what, const std::string& file, const char* hint) {
    if (result == 1) return;
    const auto code = ERR_get_error();
    ERR_clear_error();
    const char* reason = ERR_SYSTEM_ERROR(code) ? std::strerror(ERR_GET_REASON(code)) : ERR_reason_error_string(code);
    throw Error(fmt("cannot use the {} {}: {}", what, file, reason == nullptr ? "it is not valid" : reason), hint);
  };
  require(SSL_CTX_use_certificate_chain_file(context.get(), certificate_file.c_str()), "certificate", certificate_file,
          "give a PEM file with the certificate and its chain");
  const char* key_hint = "give a PEM file with this certificate's key, without a password";
  require(SSL_CTX_use_PrivateKey_file(context.get(), key_file.c_str(), SSL_FILETYPE_PEM), "key", key_file, key_hint);
  require(SSL_CTX_check_private_key(context.get()), "key", key_file, key_hint);
}

}  // namespace spile::web
