# build/ducklake/smew: the same program, which finds DuckDB 1.5.5 and its extensions in its own folder.
# `cp -rL build/ducklake` gives a folder that runs anywhere.
set(lake_source ${PROJECT_SOURCE_DIR}/.deps/duckdb-1.5.5)
set(lake_folder ${PROJECT_BINARY_DIR}/ducklake)

file(GLOB lake_mends CONFIGURE_DEPENDS src/lake_build/*.c)
add_executable(smew_ducklake EXCLUDE_FROM_ALL ${lake_mends})
target_link_options(smew_ducklake PRIVATE LINKER:--export-dynamic-symbol=_ZN*6duckdb*)
target_link_libraries(smew_ducklake PRIVATE smew_cli)
set_target_properties(smew_ducklake PROPERTIES
  OUTPUT_NAME smew
  RUNTIME_OUTPUT_DIRECTORY ${lake_folder}
  BUILD_WITH_INSTALL_RPATH ON
  INSTALL_RPATH $ORIGIN)
add_custom_command(TARGET smew_ducklake POST_BUILD
  COMMAND ${CMAKE_COMMAND} -E create_symlink ${lake_source}/libduckdb.so ${lake_folder}/libduckdb.so
  COMMAND ${CMAKE_COMMAND} -E create_symlink ${lake_source}/extensions ${lake_folder}/extensions)
