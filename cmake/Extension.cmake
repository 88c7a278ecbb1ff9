# build/smew.duckdb_extension: the program's own libraries, with src/extension/api.c in the place of DuckDB.
if(SMEW_SANITIZE)
  return() # a sanitizer's runtime cannot be loaded into stock DuckDB
endif()

file(GLOB extension_sources CONFIGURE_DEPENDS src/extension/*.c)
add_library(smew_extension MODULE ${extension_sources} src/cli/servers.c src/cli/terminal.c)
target_link_libraries(smew_extension PRIVATE smew_server)
# It is stripped here, since a later strip would drop the footer.
target_link_options(smew_extension PRIVATE
  LINKER:--as-needed LINKER:--no-undefined LINKER:--exclude-libs,ALL LINKER:--strip-debug LINKER:-z,nodelete)
set_target_properties(smew_extension PROPERTIES
  PREFIX "" OUTPUT_NAME smew SUFFIX .duckdb_extension SKIP_BUILD_RPATH ON)

# DuckDB's footer: eight fields of 32 bytes, of which three are unused, and 256 bytes for a signature.
string(REGEX REPLACE "x86_64" amd64 architecture ${CMAKE_SYSTEM_PROCESSOR})
string(REGEX REPLACE "aarch64" arm64 architecture ${architecture})
add_custom_command(TARGET smew_extension POST_BUILD VERBATIM
  COMMAND sh -c "printf '%96s%-32s%-32s%-32s%-32s%-288s' '' \"$@\" | tr ' ' '\\0' >> \"$0\""
          $<TARGET_FILE:smew_extension> C_STRUCT v${PROJECT_VERSION} v1.5.6 linux_${architecture} 4)
install(FILES $<TARGET_FILE:smew_extension> DESTINATION ${CMAKE_INSTALL_LIBDIR}/smew)
