#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "abap/types.h"
#include "cds/catalog.h"

namespace spile::dictionary {

/// CDS texts and dictionary objects in files, as abapGit writes them. Names are in any letter case. An XML file is read
/// only when its object is asked for, so a broken one that nothing needs does no harm.
class AbapGitFiles {
 public:
  struct Field {
    std::string name;
    bool key = false;
    std::string data_element;   ///< Empty if the field has a built-in type.
    abap::DictionaryType type;  ///< Its code is empty if the data element is unknown.
  };

  /// `paths` are files, and folders to search at any depth. Of two XML files for one object, the first wins.
  explicit AbapGitFiles(const std::vector<std::filesystem::path>& paths);

  /// The *.ddls.asddls files, and those named in `paths` that are not XML: without a byte order mark, with LF line
  /// ends.
  [[nodiscard]] const std::vector<cds::SourceText>& texts() const { return texts_; }

  /// From the files, or else from a short list of SAP's standard data elements. Empty also if its domain is unknown.
  [[nodiscard]] std::optional<abap::DictionaryType> data_element(const std::string& name) const;

  [[nodiscard]] bool has_data_element(const std::string& name) const { return find(name, "dtel") != nullptr; }
  /// The fields of a table or structure, with its includes expanded. Throws if an include is not among the files.
  [[nodiscard]] std::optional<std::vector<Field>> table_fields(const std::string& name) const;

 private:
  void add_folder(const std::filesystem::path& folder);
  void add_file(const std::filesystem::path& file, bool named);
  /// `kind` is abapGit's, such as "tabl". Null if there is no such file.
  [[nodiscard]] const std::filesystem::path* find(const std::string& name, const std::string& kind) const;
  [[nodiscard]] std::optional<abap::DictionaryType> domain(const std::string& name) const;
  /// `including` names the structures that led to this one.
  [[nodiscard]] std::vector<Field> read_fields(const std::filesystem::path& file, const Strings& including) const;
  [[nodiscard]] std::vector<Field> included_fields(const std::filesystem::path& file, const std::string& structure,
                                                   Strings including) const;

  std::vector<cds::SourceText> texts_;
  std::set<std::filesystem::path> seen_texts_;  ///< A file may be named twice, or be in a folder that is named too.
  std::map<std::string, std::filesystem::path> files_;  ///< By their names in lower case, with / for #.
};

}  // namespace spile::dictionary
