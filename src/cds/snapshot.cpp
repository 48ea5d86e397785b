#include "cds/snapshot.h"

namespace spile::cds {
namespace {

class RecordingCatalog final : public Catalog {
 public:
  RecordingCatalog(Catalog& catalog, Snapshot& snapshot) : catalog_(catalog), snapshot_(snapshot) {}

  std::optional<SourceText> view(const std::string& name) override {
    return keep(snapshot_.views, name, catalog_.view(name));
  }
  std::vector<SourceText> extensions(const std::string& entity) override {
    return snapshot_.extensions[upper(entity)] = catalog_.extensions(entity);
  }
  std::optional<Table> table(const std::string& name) override {
    return keep(snapshot_.tables, name, catalog_.table(name));
  }
  std::optional<abap::DictionaryType> data_element(const std::string& name) override {
    return keep(snapshot_.data_elements, name, catalog_.data_element(name));
  }

 private:
  template <typename Item>
  static std::optional<Item> keep(std::map<std::string, Item>& items, const std::string& name,
                                  std::optional<Item> item) {
    if (item) items[upper(name)] = *item;
    return item;
  }

  Catalog& catalog_;
  Snapshot& snapshot_;
};

class SnapshotCatalog final : public Catalog {
 public:
  explicit SnapshotCatalog(const Snapshot& snapshot) : snapshot_(snapshot) {}

  std::optional<SourceText> view(const std::string& name) override { return find(snapshot_.views, name); }
  std::vector<SourceText> extensions(const std::string& entity) override {
    return find(snapshot_.extensions, entity).value_or(std::vector<SourceText>());
  }
  std::optional<Table> table(const std::string& name) override { return find(snapshot_.tables, name); }
  std::optional<abap::DictionaryType> data_element(const std::string& name) override {
    return find(snapshot_.data_elements, name);
  }

 private:
  template <typename Item>
  static std::optional<Item> find(const std::map<std::string, Item>& items, const std::string& name) {
    const auto found = items.find(upper(name));
    return found == items.end() ? std::nullopt : std::optional(found->second);
  }

  const Snapshot& snapshot_;
};

}  // namespace

Plan compile(const std::string& name, const Options& options, Catalog& catalog, Snapshot& snapshot) {
  RecordingCatalog recording(catalog, snapshot);
  return compile(name, options, recording);
}

Plan compile(const std::string& name, const Options& options, const Snapshot& snapshot) {
  SnapshotCatalog catalog(snapshot);
  return compile(name, options, catalog);
}

}  // namespace spile::cds
