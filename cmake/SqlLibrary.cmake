# The SQL parser by itself, for other programs: libsmew_sql.so and smew_sql.h. It exports only what the
# header declares, and does not link if it comes to need more than libc.
file(GLOB sql_sources CONFIGURE_DEPENDS src/sql/*.c)
add_library(smew_sql SHARED ${sql_sources} src/base/arena.c src/base/buf.c src/base/number.c)
target_include_directories(smew_sql PUBLIC include PRIVATE src)
target_compile_options(smew_sql PRIVATE -fno-semantic-interposition)
if(NOT SMEW_SANITIZE)
  target_link_options(smew_sql PRIVATE LINKER:--no-undefined)
endif()
set_target_properties(smew_sql PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}
                                          PUBLIC_HEADER include/smew_sql.h)
install(TARGETS smew_sql)
smew_package(smew-sql "smew's SQL parser" "" "-I\${includedir}" "-L\${libdir} -Wl,-rpath,\${libdir} -lsmew_sql")

# The peer is linked statically, which is the faster way for it.
add_executable(bench_sql_parser EXCLUDE_FROM_ALL bench/sql_parser.c)
target_link_libraries(bench_sql_parser PRIVATE smew_sql :libpg_query.a m Threads::Threads)
