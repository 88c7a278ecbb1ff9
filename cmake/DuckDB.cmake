# Defines the target `duckdb`: the makers' library as scripts/deps.sh fetches it, or the system's.
option(SMEW_SYSTEM_DUCKDB "Use the installed DuckDB (2.0 or later) instead of fetching it" OFF)

if(SMEW_SYSTEM_DUCKDB)
  find_library(DUCKDB_LIBRARY duckdb REQUIRED)
  find_path(DUCKDB_INCLUDE_DIR duckdb.h REQUIRED)
else()
  execute_process(COMMAND ${PROJECT_SOURCE_DIR}/scripts/deps.sh duckdb COMMAND_ERROR_IS_FATAL ANY)
  set(DUCKDB_INCLUDE_DIR ${PROJECT_SOURCE_DIR}/.deps/duckdb-2.0.0)
  set(DUCKDB_LIBRARY ${DUCKDB_INCLUDE_DIR}/libduckdb.so)
  # A private folder, so that it never shadows another program's DuckDB.
  install(FILES ${DUCKDB_LIBRARY} DESTINATION ${CMAKE_INSTALL_LIBDIR}/smew)
  file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
  set(installed_rpath $ORIGIN/${bin_to_lib}/smew)
endif()

add_library(duckdb SHARED IMPORTED)
set_target_properties(duckdb PROPERTIES
  IMPORTED_LOCATION ${DUCKDB_LIBRARY}
  INTERFACE_INCLUDE_DIRECTORIES ${DUCKDB_INCLUDE_DIR})
if(NOT SMEW_SYSTEM_DUCKDB)
  target_compile_definitions(duckdb INTERFACE SMEW_OLDER_DUCKDB_HEADER) # see src/store/duckdb_newer.h
endif()
