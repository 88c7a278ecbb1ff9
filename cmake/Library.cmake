# smew for other programs: libsmew.so, smew.h, and their pkg-config files. It exports only what the header declares.
file(GLOB api_sources CONFIGURE_DEPENDS src/api/*.c)
add_library(smew_library SHARED ${api_sources})
target_include_directories(smew_library PUBLIC include)
target_link_libraries(smew_library PRIVATE smew_services)
target_link_options(smew_library PRIVATE LINKER:--exclude-libs,ALL)
set_target_properties(smew_library PROPERTIES
  OUTPUT_NAME smew VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}
  PUBLIC_HEADER "include/smew.h;include/smew_error.h")

if(SMEW_SYSTEM_DUCKDB)
  set(duckdb_libs -lduckdb)
else()
  set_target_properties(smew_library PROPERTIES BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH $ORIGIN/smew)
  install(FILES ${DUCKDB_INCLUDE_DIR}/duckdb.h DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/smew)
  set(duckdb_cflags "-I\${includedir}/smew")
  set(duckdb_libs "-L\${libdir}/smew -Wl,-rpath,\${libdir}/smew -lduckdb")
endif()
install(TARGETS smew_library)

file(RELATIVE_PATH lib_to_include ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
function(smew_package name description requires cflags libs)
  configure_file(cmake/package.pc.in ${name}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/${name}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()
smew_package(smew "A schema-less event database" "" "-I\${includedir}" "-L\${libdir} -Wl,-rpath,\${libdir} -lsmew")
smew_package(smew-duckdb "smew, with the DuckDB that it runs on" smew "${duckdb_cflags}" "${duckdb_libs}")

file(GLOB example_sources CONFIGURE_DEPENDS examples/*.c)
foreach(source ${example_sources})
  get_filename_component(name ${source} NAME_WE)
  add_executable(example_${name} EXCLUDE_FROM_ALL ${source})
  target_link_libraries(example_${name} PRIVATE smew_library duckdb)
endforeach()
