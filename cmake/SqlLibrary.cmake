# The SQL parser by itself, for other programs: libsmew_sql.so and smew_sql.h. It needs only libc, and
# exports only what the header declares. Without errno, the one maths call in base/ is an instruction.
file(GLOB sql_sources CONFIGURE_DEPENDS src/sql/*.c)
add_library(smew_sql SHARED ${sql_sources} src/base/arena.c src/base/buf.c src/base/number.c)
target_include_directories(smew_sql PUBLIC include PRIVATE src)
target_compile_options(smew_sql PRIVATE -fno-math-errno -fno-semantic-interposition)
target_link_options(smew_sql PRIVATE LINKER:--as-needed)
target_link_libraries(smew_sql PRIVATE m)
set_target_properties(smew_sql PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}
                                          PUBLIC_HEADER include/smew_sql.h)
install(TARGETS smew_sql)
