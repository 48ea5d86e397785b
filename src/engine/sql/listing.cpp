#include "engine/sql/listing.h"

#include "base/settings.h"

namespace spile::listing {
namespace {

class CellScan final : public duck::Scan {
 public:
  CellScan(std::size_t rows, std::vector<std::size_t> columns, std::function<Cell(std::size_t, std::size_t)> cell_at)
      : rows_(rows), columns_(std::move(columns)), cell_at_(std::move(cell_at)) {}

  void fill(duckdb_data_chunk chunk) override {
    const std::size_t count = std::min<std::size_t>(rows_ - done_, duckdb_vector_size());
    Batch batch(chunk);
    for (std::size_t index = 0; index < columns_.size(); ++index) {
      for (std::size_t row = 0; row < count; ++row) {
        const Cell value = cell_at_(done_ + row, columns_[index]);
        if (!value || !batch.columns[index].parse(row, *value)) batch.columns[index].set_null(row);
      }
    }
    duckdb_data_chunk_set_size(chunk, count);
    done_ += count;
  }

 private:
  std::size_t rows_;
  std::size_t done_ = 0;
  std::vector<std::size_t> columns_;
  std::function<Cell(std::size_t, std::size_t)> cell_at_;
};

}  // namespace

Cell cell(const Text& value) {
  if (value.text.empty()) return std::nullopt;
  // A path, or a message that quotes a value, may have any bytes.
  std::string text = value.text;
  if (!is_utf8(text)) std::ranges::replace_if(text, [](unsigned char byte) { return byte >= 0x80; }, '?');
  return text;
}

Cell cell(Moment value) { return value.seconds == 0 ? std::nullopt : Cell(timestamp_text(value.seconds)); }
Cell cell(const Count& value) { return value ? Cell(std::to_string(*value)) : std::nullopt; }
Cell cell(const Seconds& value) { return value ? Cell(fmt("{:.6f}", *value)) : std::nullopt; }
Cell cell(bool value) { return value ? "TRUE" : "FALSE"; }

std::unique_ptr<duck::Scan> scan_cells(std::size_t rows, std::vector<std::size_t> columns,
                                       std::function<Cell(std::size_t, std::size_t)> cell_at) {
  return std::make_unique<CellScan>(rows, std::move(columns), std::move(cell_at));
}

}  // namespace spile::listing
