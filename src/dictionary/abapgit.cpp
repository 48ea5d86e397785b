#include "dictionary/abapgit.h"

#include <algorithm>
#include <fstream>
#include <pugixml.hpp>
#include <sstream>

#include "base/error.h"

namespace spile::dictionary {
namespace {

namespace fs = std::filesystem;
using abap::DictionaryType;

/// Repositories use these without holding them.
std::optional<DictionaryType> standard_type(const std::string& name) {
  static const std::vector<std::pair<Strings, DictionaryType>> types = {
      {{"MANDT", "SYMANDT"}, {"CLNT", 3}},
      {{"SPRAS", "SYLANGU", "LANGU"}, {"LANG", 1}},
      {{"LAND1"}, {"CHAR", 3}},
      {{"WAERS"}, {"CUKY", 5}},
      {{"MSEHI", "MEINS"}, {"UNIT", 3}},
      {{"DATUM", "SYDATUM", "DATS"}, {"DATS", 8}},
      {{"UZEIT", "SYUZEIT", "TIMS"}, {"TIMS", 6}},
      {{"INT1"}, {"INT1", 3}},
      {{"INT2"}, {"INT2", 5}},
      {{"INT4"}, {"INT4", 10}},
      {{"INT8"}, {"INT8", 19}},
      {{"ABAP_BOOLEAN", "XSDBOOLEAN", "BOOLE_D", "XFELD"}, {"CHAR", 1}},
      {{"SYUNAME", "ABP_CREATION_USER", "ABP_LASTCHANGE_USER", "ABP_LOCINST_LASTCHANGE_USER"}, {"CHAR", 12}},
      {{"SYSUUID_X16", "SDRAFT_UUID"}, {"RAW", 16}},
      {{"SYSUUID_C32"}, {"CHAR", 32}},
      {{"TIMESTAMP", "TZNTSTMPS"}, {"DEC", 15, 0, "TZNTSTMPS"}},
      {{"TIMESTAMPL", "TZNTSTMPL", "ABP_CREATION_TSTMPL", "ABP_LASTCHANGE_TSTMPL", "ABP_LOCINST_LASTCHANGE_TSTMPL"},
       {"DEC", 21, 7, "TZNTSTMPL"}},
  };
  for (const auto& [names, type] : types) {
    if (contains(names, upper(name))) return type;
  }
  return std::nullopt;
}

/// The standard structure SYCH_BDL_DRAFT_ADMIN_INC, which every draft table includes.
std::vector<AbapGitFiles::Field> draft_fields() {
  const DictionaryType stamp = {"DEC", 21, 7, "TZNTSTMPL"};
  return {{.name = "DRAFTENTITYCREATIONDATETIME", .type = stamp},
          {.name = "DRAFTENTITYLASTCHANGEDATETIME", .type = stamp},
          {.name = "DRAFTADMINISTRATIVEDATAUUID", .type = {"RAW", 16}},
          {.name = "DRAFTENTITYOPERATIONCODE", .type = {"CHAR", 1}},
          {.name = "HASACTIVEENTITY", .type = {"CHAR", 1}},
          {.name = "DRAFTFIELDCHANGES", .type = {"RSTR"}}};
}

std::string read_text(const fs::path& file) {
  std::ifstream stream(file, std::ios::binary);
  if (!stream) throw Error(fmt("cannot read {}", file.native()), "check the file's permissions");
  std::ostringstream content;
  content << stream.rdbuf();
  std::string_view text = content.view();
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  if (text.starts_with(byte_order_mark)) text.remove_prefix(byte_order_mark.size());
  return replace_all(text, "\r\n", "\n");
}

/// One of abapGit's XML files.
class Document {
 public:
  explicit Document(const fs::path& file) : file_(file), text_(read_text(file)) {
    const pugi::xml_parse_result result =
        document_.load_buffer(text_.data(), text_.size(), pugi::parse_default, pugi::encoding_utf8);
    if (!result) throw error(result.offset, fmt("broken XML: {}", lower(result.description())));
  }

  /// The element called `name`, which the file must have.
  [[nodiscard]] pugi::xml_node section(std::string_view name) const {
    const pugi::xml_node found = document_.find_node([&](pugi::xml_node node) { return node.name() == name; });
    if (found.empty()) throw error(0, fmt("the file has no <{}>", name));
    return found;
  }

  /// The type that `node` states itself; its code is empty if it states none.
  [[nodiscard]] DictionaryType type(pugi::xml_node node) const {
    return {text(node, "DATATYPE"), number(node, "LENG"), number(node, "DECIMALS"), text(node, "DOMNAME")};
  }

  static std::string text(pugi::xml_node node, const char* child) { return upper(trim(node.child_value(child))); }

 private:
  /// abapGit leaves out a number that is zero.
  [[nodiscard]] int number(pugi::xml_node node, const char* child) const {
    constexpr std::int64_t largest = 999'999;
    const std::string digits = text(node, child);
    const std::int64_t value = digits.empty() ? 0 : parse_integer(digits).value_or(-1);
    if (value < 0 || value > largest) {
      throw error(node.child(child).offset_debug(), fmt("<{}> must be a number of up to six digits", child));
    }
    return static_cast<int>(value);
  }

  [[nodiscard]] Error error(std::ptrdiff_t offset, const std::string& why) const {
    const auto line = 1 + std::ranges::count(std::string_view(text_).substr(0, offset), '\n');
    return Error(fmt("{}:{}: {}", file_.native(), line, why), "export the object again with abapGit");
  }

  fs::path file_;
  std::string text_;
  pugi::xml_document document_;
};

/// What an include adds to the names of its fields: .INCLU-XY adds XY; .INCLUDE and an append, .INCLU--AP, nothing.
std::string include_suffix(const std::string& name) {
  constexpr std::string_view marker = ".INCLU-";
  return name.starts_with(marker) && name != ".INCLU--AP" ? name.substr(marker.size()) : "";
}

}  // namespace

AbapGitFiles::AbapGitFiles(const std::vector<fs::path>& paths) {
  for (const fs::path& path : paths) {
    try {
      if (!fs::exists(path)) {
        throw Error(fmt("cannot read {}: there is no such file or folder", path.native()),
                    "name a CDS file, or a folder that abapGit wrote");
      }
      fs::is_directory(path) ? add_folder(path) : add_file(path, true);
    } catch (const fs::filesystem_error& error) {
      throw Error(fmt("cannot read {}: {}", path.native(), error.code().message()),
                  "check the permissions of the path and of all below it");
    }
  }
}

void AbapGitFiles::add_folder(const fs::path& folder) {
  std::vector<fs::path> files;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder)) {
    if (entry.is_regular_file()) files.push_back(entry.path());
  }
  std::ranges::sort(files);
  for (const fs::path& file : files) add_file(file, false);
}

void AbapGitFiles::add_file(const fs::path& file, bool named) {
  const std::string name = replace_all(lower(file.filename().native()), "#", "/");
  if (name.ends_with(".xml")) {
    files_.try_emplace(name, file);
  } else if ((named || name.ends_with(".ddls.asddls")) && seen_texts_.insert(fs::weakly_canonical(file)).second) {
    texts_.push_back({file.native(), read_text(file)});
  }
}

const fs::path* AbapGitFiles::find(const std::string& name, const std::string& kind) const {
  const auto found = files_.find(fmt("{}.{}.xml", lower(name), kind));
  return found == files_.end() ? nullptr : &found->second;
}

std::optional<DictionaryType> AbapGitFiles::domain(const std::string& name) const {
  // The standard domains that repositories use have a data element of the same name and type.
  std::optional<DictionaryType> type = standard_type(name);
  if (const fs::path* file = find(name, "doma")) {
    const Document document(*file);
    type = document.type(document.section("DD01V"));
  }
  if (!type || type->code.empty()) return std::nullopt;
  type->domain = name;
  return type;
}

std::optional<DictionaryType> AbapGitFiles::data_element(const std::string& name) const {
  const fs::path* file = find(name, "dtel");
  if (file == nullptr) return standard_type(name);
  const Document document(*file);
  const pugi::xml_node element = document.section("DD04V");
  // A reference names a class or a type in DOMNAME, and no column can hold one.
  if (Document::text(element, "REFKIND") == "R") return std::nullopt;
  const DictionaryType own = document.type(element);
  if (const auto of_domain = domain(own.domain)) return of_domain;
  return own.code.empty() ? std::nullopt : std::optional(own);
}

std::optional<std::vector<AbapGitFiles::Field>> AbapGitFiles::table_fields(const std::string& name) const {
  const fs::path* file = find(name, "tabl");
  if (file == nullptr) return std::nullopt;
  return read_fields(*file, {upper(name)});
}

std::vector<AbapGitFiles::Field> AbapGitFiles::read_fields(const fs::path& file, const Strings& including) const {
  const Document document(file);
  std::vector<Field> fields;
  for (const pugi::xml_node entry : document.section("DD03P_TABLE").children("DD03P")) {
    // Older versions of abapGit also list the fields that an include brings, and mark them so.
    if (const std::string level = Document::text(entry, "ADMINFIELD"); !level.empty() && level != "0") continue;
    Field field{Document::text(entry, "FIELDNAME"), Document::text(entry, "KEYFLAG") == "X",
                Document::text(entry, "ROLLNAME"), document.type(entry)};
    if (!field.name.starts_with('.')) {
      if (!field.data_element.empty()) field.type = data_element(field.data_element).value_or(field.type);
      fields.push_back(std::move(field));
      continue;
    }
    for (Field& included : included_fields(file, Document::text(entry, "PRECFIELD"), including)) {
      included.name += include_suffix(field.name);
      included.key = field.key;
      fields.push_back(std::move(included));
    }
  }
  return fields;
}

std::vector<AbapGitFiles::Field> AbapGitFiles::included_fields(const fs::path& file, const std::string& structure,
                                                               Strings including) const {
  if (contains(including, structure)) {
    throw Error(fmt("{}: {} includes itself: {} -> {}", file.native(), structure, join(including, " -> "), structure),
                "export the structures again with abapGit");
  }
  including.push_back(structure);
  if (const fs::path* included = find(structure, "tabl")) return read_fields(*included, including);
  if (structure == "SYCH_BDL_DRAFT_ADMIN_INC") return draft_fields();
  throw Error(fmt("{}: the included structure {} is not among the files", file.native(), structure),
              fmt("add {}.tabl.xml", replace_all(lower(structure), "/", "#")));
}

}  // namespace spile::dictionary
