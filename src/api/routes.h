#pragma once

#include <cstdint>

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace spile::api {

/// Which tokens may use a route, beside those of the scope admin.
enum class Access : std::uint8_t {
  admin,
  read,     ///< Those of the scope read.
  look,     ///< These, and those for the service {name}.
  consume,  ///< Only those for the service {name}.
};

struct Parameter {
  enum class Kind : std::uint8_t { text, texts, flag, integer, number };

  std::string name;
  Kind kind = Kind::text;
  bool is_required = false;
  std::string_view description;
  std::vector<std::string> choices;  ///< Empty if any value will do.
};

/// An operation as HTTP offers it under /api/v1. Routing, checking, permissions and the OpenAPI document all come from
/// this.
struct Route {
  std::string method;
  std::string path;  ///< With a parameter as {name}.
  std::string operation;
  Access access = Access::admin;
  std::string summary;
  std::vector<Parameter> parameters;  ///< In the path; else in the query of a GET or DELETE, or in a JSON body.
};

const std::vector<Route>& routes();

/// Each with its media type.
const std::map<std::string, std::string>& answer_formats();

}  // namespace spile::api
