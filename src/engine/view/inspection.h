#pragma once

#include <string>
#include <vector>

#include "engine/view/definition.h"

/// What `spile cds` does.
namespace spile {

struct TextCheck {
  std::int64_t files = 0;
  Strings mistakes;  ///< FILE:LINE:COLUMN: why
};

/// Parses the texts in `paths`, and resolves nothing.
TextCheck check_texts(const Strings& paths);

struct ViewExplanation {
  struct Input {
    std::string table;
    Strings columns;
    std::int64_t rows = 0;  ///< That its mirror has, or would get.
    bool is_mirrored = false;
    std::string delta;
  };

  Table table;
  std::vector<Input> inputs;
  Strings notes;
  Strings unmapped_tables;  ///< Read by the view, and left out by its changeDataCapture mapping.
  std::string sql;          ///< For all rows.
};

ViewExplanation explain_view(SourceLink& source, const std::string& typed, const Definition& definition);

}  // namespace spile
