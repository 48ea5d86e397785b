#pragma once

#include <span>
#include <string>

#include "cds/resolve/compilation.h"

namespace spile::cds::resolve {

/// One use of a view: the view that uses it, and the parameters that it was given.
class View final : public Environment {
 public:
  /// `user` is null for the view that is compiled, whose parameters are in the options. Throws if the definition
  /// cannot be selected from, or is among its own users.
  View(Compilation& compilation, const syntax::Definition& definition, View* user,
       std::span<const syntax::Expression> arguments);

  [[nodiscard]] Compilation& compilation() const { return compilation_; }
  [[nodiscard]] const syntax::Definition& definition() const { return definition_; }
  [[nodiscard]] const std::string& name() const { return definition_.name.text; }

  Value parameter(const std::string& name);
  abap::DictionaryType type(const syntax::TypeName& type);
  /// Throws if the view, or one of its users, reads the rows of all clients.
  void require_client_handling(const Table& table) const;
  /// Says that `what` is missing, and which chain of views needs it.
  [[nodiscard]] Error missing(const std::string& what, const std::string& hint) const;

  Table look_up(const std::string& table, const Strings& columns) override;
  Value client() override;
  Sql now() override;
  Value session(const std::string& name) override;
  [[nodiscard]] bool in_view_entity() const override { return !definition_.classic; }

 private:
  /// The names from the compiled view down to this one.
  [[nodiscard]] std::string chain() const;
  void check_use() const;
  Value passed_parameter(const syntax::Parameter& parameter);
  Value given_parameter(const syntax::Parameter& parameter);
  [[nodiscard]] Value not_given(const abap::DictionaryType& type, const std::string& what,
                                const std::string& option) const;

  Compilation& compilation_;
  const syntax::Definition& definition_;
  View* user_;
  std::span<const syntax::Expression> arguments_;
};

}  // namespace spile::cds::resolve
