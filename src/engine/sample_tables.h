#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace spile {

struct SampleField {
  std::string name;
  std::string type;  ///< As in DD03L.
  int length = 0;
  int decimals = 0;
  std::string text;
  /// SQL for both databases over the row's number `n` and the random numbers `a`, `b` and `c`; empty for the type's
  /// initial value.
  std::string value;
};

struct SampleTable {
  std::string name;
  std::string text;
  std::size_t key_size = 0;
  std::int64_t rows = 0;
  std::vector<SampleField> fields;
};

std::vector<SampleTable> sample_tables(std::int64_t items);

struct SampleView {
  std::string name;
  std::string text;
  std::string definition;
};

std::vector<SampleView> sample_views();

}  // namespace spile
