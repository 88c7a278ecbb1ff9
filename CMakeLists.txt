cmake_minimum_required(VERSION 3.22)
project(smew VERSION 0.1.0 LANGUAGES C)
include(GNUInstallDirs)
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME smew)

set(CMAKE_C_STANDARD 17)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
add_compile_definitions(_GNU_SOURCE SMEW_VERSION="${PROJECT_VERSION}")
add_compile_options(-Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wformat=2 -Wvla -Werror)
# Rows of tables leave their last members zero, which only clang takes for a slip.
add_compile_options($<$<C_COMPILER_ID:Clang>:-Wno-missing-field-initializers>)

# Assertions stay on in every build: a broken invariant must not become a wrong value on disk.
set(SMEW_SANITIZE "" CACHE STRING "address (with undefined), thread, or fuzzer (clang only)")
if(SMEW_SANITIZE)
  set(sanitizers_address address,undefined)
  set(sanitizers_thread thread)
  set(sanitizers_fuzzer address,undefined,fuzzer-no-link)
  add_compile_options(-O1 -g -fno-omit-frame-pointer -fno-sanitize-recover=all
                      -fsanitize=${sanitizers_${SMEW_SANITIZE}})
  add_link_options(-fsanitize=${sanitizers_${SMEW_SANITIZE}})
elseif(NOT CMAKE_BUILD_TYPE)
  add_compile_options(-O3 -g)
endif()

include(cmake/DuckDB.cmake)
find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(zstd REQUIRED IMPORTED_TARGET libzstd)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)
pkg_check_modules(isal REQUIRED IMPORTED_TARGET libisal)
pkg_check_modules(edit REQUIRED IMPORTED_TARGET libedit)
pkg_check_modules(jansson REQUIRED IMPORTED_TARGET jansson)
pkg_check_modules(crypto REQUIRED IMPORTED_TARGET libcrypto)
pkg_check_modules(openssl REQUIRED IMPORTED_TARGET openssl)
pkg_check_modules(microhttpd REQUIRED IMPORTED_TARGET libmicrohttpd)
pkg_check_modules(rdkafka REQUIRED IMPORTED_TARGET rdkafka>=2.0)
pkg_check_modules(nghttp2 REQUIRED IMPORTED_TARGET libnghttp2)
pkg_check_modules(sqlite REQUIRED IMPORTED_TARGET sqlite3)
pkg_check_modules(curl REQUIRED IMPORTED_TARGET libcurl)
pkg_check_modules(pq REQUIRED IMPORTED_TARGET libpq)
pkg_check_modules(mariadb REQUIRED IMPORTED_TARGET libmariadb)

# One library for each layer, from the folders under src/ that it names. The cores do not link
# DuckDB, so an include that points up the layers does not build.
function(smew_layer name)
  cmake_parse_arguments(LAYER "" "" "FOLDERS;USES" ${ARGN})
  list(TRANSFORM LAYER_FOLDERS REPLACE "(.+)" "src/\\1/*.c")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${LAYER_FOLDERS})
  add_library(${name} STATIC ${sources})
  target_include_directories(${name} PUBLIC src include)
  target_link_libraries(${name} PUBLIC ${LAYER_USES})
endfunction()

smew_layer(smew_cores FOLDERS base sql shred otlp parquet mine graphql USES m PkgConfig::zstd PkgConfig::xxhash PkgConfig::crypto)
smew_layer(smew_services FOLDERS store shard ingest logs query USES smew_cores duckdb PkgConfig::isal PkgConfig::jansson PkgConfig::pq PkgConfig::mariadb Threads::Threads)
smew_layer(smew_server FOLDERS gateway server kafka USES smew_services PkgConfig::sqlite PkgConfig::curl PkgConfig::rdkafka PkgConfig::openssl PkgConfig::microhttpd PkgConfig::nghttp2)

file(GLOB cli_sources CONFIGURE_DEPENDS src/cli/*.c)
add_library(smew_cli OBJECT ${cli_sources})
target_link_libraries(smew_cli PUBLIC smew_server PkgConfig::edit)
add_executable(smew)
target_link_libraries(smew PRIVATE smew_cli)
# What is installed is linked apart. To make room for a new run path, CMake would end this one with an empty entry,
# and the program would then load libraries from the working folder.
add_executable(smew_installed)
target_link_libraries(smew_installed PRIVATE smew_cli)
set_target_properties(smew_installed PROPERTIES
  OUTPUT_NAME smew RUNTIME_OUTPUT_DIRECTORY installed BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH "${installed_rpath}")
install(TARGETS smew_installed)
install(FILES README.md LICENSE TYPE DOC)

include(cmake/Console.cmake)
include(cmake/DuckLake.cmake)
include(cmake/Extension.cmake)
include(cmake/Library.cmake)
include(cmake/SqlLibrary.cmake)
include(cmake/Package.cmake)

add_executable(bench_http_load EXCLUDE_FROM_ALL bench/http_load.c)
target_link_libraries(bench_http_load PRIVATE smew_cores)
add_executable(bench_point_query EXCLUDE_FROM_ALL bench/point_query.c)
target_link_libraries(bench_point_query PRIVATE smew_cores duckdb PkgConfig::pq PkgConfig::mariadb)

enable_testing()
add_subdirectory(tests)
