#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "cds/compile.h"
#include "dictionary/abapgit.h"
#include "dictionary/dictionary.h"

namespace spile::dictionary {

inline constexpr const char* view_kind = "CDS view";

/// The object that an abapGit file, or a text of the dictionary, is named after.
std::string object_of(const cds::SourceText& source);

/// The CDS definitions of some files and of a source's dictionary, where the files win, and the source's tables as
/// those see them. It remembers what it has read, so make a new one for each job.
class ViewLibrary final : public cds::Catalog {
 public:
  /// `schema` is the one with the dictionary and the tables; if empty, the source's default comes first.
  ViewLibrary(Dictionary& dictionary, const Strings& paths, std::string schema = {});

  /// The entity that has `name` as its own, its SQL view's or its DDL source's. Throws if that text cannot be parsed.
  std::optional<std::string> entity(const std::string& name);
  /// The definitions with `pattern` in their name or description.
  std::vector<ObjectInfo> search(const std::string& pattern);
  /// A table that table() has returned, by its exact name, with only what the source itself says of its columns.
  [[nodiscard]] const Table& source_table(const std::string& name) const { return source_tables_.at(name); }

  std::optional<cds::SourceText> view(const std::string& name) override;
  std::vector<cds::SourceText> extensions(const std::string& entity) override;
  std::optional<Table> table(const std::string& name) override;
  std::optional<abap::DictionaryType> data_element(const std::string& name) override;

 private:
  struct Entry {
    cds::SourceText source;
    std::optional<cds::Summary> summary;  ///< Empty if the text has a mistake, which shows only when it is needed.

    explicit Entry(cds::SourceText text);
    [[nodiscard]] bool defines(const std::string& name) const;
    [[nodiscard]] bool extends(const std::string& entity) const;
  };

  std::vector<Entry> stored_texts(const std::string& condition);
  std::optional<cds::SourceText> stored_view(const std::string& name);
  /// Also some texts that only have those words.
  const std::vector<Entry>& stored_extensions();
  void apply_file_types(Table& table) const;

  Dictionary& dictionary_;
  AbapGitFiles files_;
  std::string schema_;
  std::vector<Entry> file_entries_;
  std::optional<std::vector<Entry>> stored_extensions_;
  std::map<std::string, std::optional<cds::SourceText>> stored_views_;
  std::map<std::string, Table> source_tables_;
};

}  // namespace spile::dictionary
