# conda-forge has no header package for its libduckdb, so the C API's header comes from DuckDB's own npm package.
set(DUCKDB_ARCHIVE ${CMAKE_BINARY_DIR}/duckdb/duckdb-1.4.4.tgz)
set(DUCKDB_SHA256 5bb967dcbcd517670ba5f169f238fb9d6787e53752c60ebe24386169d76941ed)
set(DUCKDB_INCLUDE ${CMAKE_BINARY_DIR}/duckdb/package/src/duckdb/src/include)

if(NOT EXISTS ${DUCKDB_INCLUDE}/duckdb.h)
  file(MAKE_DIRECTORY ${CMAKE_BINARY_DIR}/duckdb)
  execute_process(COMMAND npm pack --silent duckdb@1.4.4
    WORKING_DIRECTORY ${CMAKE_BINARY_DIR}/duckdb OUTPUT_QUIET COMMAND_ERROR_IS_FATAL ANY)
  file(SHA256 ${DUCKDB_ARCHIVE} actual_sha256)
  if(NOT actual_sha256 STREQUAL DUCKDB_SHA256)
    message(FATAL_ERROR "${DUCKDB_ARCHIVE} has the SHA-256 ${actual_sha256}, not ${DUCKDB_SHA256}")
  endif()
  file(ARCHIVE_EXTRACT INPUT ${DUCKDB_ARCHIVE} DESTINATION ${CMAKE_BINARY_DIR}/duckdb
    PATTERNS */src/include/duckdb.h */src/include/duckdb_extension.h)
  file(REMOVE ${DUCKDB_ARCHIVE})
endif()

find_library(DUCKDB_LIBRARY duckdb REQUIRED)
add_library(DuckDB SHARED IMPORTED)
set_target_properties(DuckDB PROPERTIES IMPORTED_LOCATION ${DUCKDB_LIBRARY} INTERFACE_INCLUDE_DIRECTORIES ${DUCKDB_INCLUDE})
