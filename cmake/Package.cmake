# What is installed beside the programs and libraries, and the packages that `make package` builds from it all.
install(DIRECTORY docs TYPE DOC)
install(FILES CONTRIBUTING.md ${console_licences} TYPE DOC)
install(FILES packaging/smew.service DESTINATION lib/systemd/system)
install(FILES packaging/smew.sysusers DESTINATION lib/sysusers.d RENAME smew.conf)
if(NOT SMEW_SYSTEM_DUCKDB)
  install(FILES ${DUCKDB_INCLUDE_DIR}/LICENSE TYPE DOC RENAME LICENSE.duckdb OPTIONAL)
endif()

if(NOT SMEW_SANITIZE)
  add_custom_command(OUTPUT smew.1 smew.bash DEPENDS smew VERBATIM
    COMMAND smew generate man > smew.1
    COMMAND smew generate bash > smew.bash)
  add_custom_target(reference ALL DEPENDS smew.1 smew.bash)
  install(FILES ${PROJECT_BINARY_DIR}/smew.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
  install(FILES ${PROJECT_BINARY_DIR}/smew.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions
          RENAME smew)
endif()

# The build for lakes brings a second DuckDB and its extensions, so it is a package of its own: smew-lake.
set(lake_home ${CMAKE_INSTALL_LIBDIR}/smew/lake)
set(in_lake COMPONENT lake EXCLUDE_FROM_ALL)
install(TARGETS smew_ducklake DESTINATION ${lake_home} ${in_lake})
install(FILES ${lake_source}/libduckdb.so DESTINATION ${lake_home} ${in_lake})
foreach(name ducklake httpfs postgres_scanner sqlite_scanner)
  install(FILES ${lake_source}/extensions/${name}.duckdb_extension DESTINATION ${lake_home}/extensions ${in_lake})
endforeach()
install(FILES LICENSE ${console_licences} DESTINATION ${CMAKE_INSTALL_DOCDIR}-lake ${in_lake})
install(FILES ${DUCKDB_INCLUDE_DIR}/LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR}-lake RENAME LICENSE.duckdb OPTIONAL ${in_lake})
file(RELATIVE_PATH bin_to_lake ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR}/smew/lake)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/installed)
file(CREATE_LINK ${bin_to_lake}/smew ${PROJECT_BINARY_DIR}/installed/smew-lake SYMBOLIC)
install(FILES ${PROJECT_BINARY_DIR}/installed/smew-lake TYPE BIN ${in_lake})

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR}/packages)
set(CPACK_PACKAGE_FILE_NAME smew-${PROJECT_VERSION})
set(CPACK_PACKAGE_CONTACT "The smew project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "schema-less event database")
set(CPACK_STRIP_FILES ON)
set(CPACK_THREADS 0)
set(CPACK_COMPONENTS_ALL smew lake)

set(CPACK_ARCHIVE_COMPONENT_INSTALL ON)
set(CPACK_PROJECT_CONFIG_FILE ${PROJECT_SOURCE_DIR}/cmake/PackageKind.cmake)
set(CPACK_ARCHIVE_SMEW_FILE_NAME smew-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_ARCHIVE_LAKE_FILE_NAME smew-lake-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})

set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_COMPRESSION_TYPE zstd)
set(CPACK_DEBIAN_PACKAGE_SECTION database)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_SMEW_PACKAGE_NAME smew)
set(CPACK_DEBIAN_SMEW_PACKAGE_SUGGESTS smew-lake)
set(CPACK_DEBIAN_SMEW_PACKAGE_CONTROL_EXTRA ${PROJECT_SOURCE_DIR}/packaging/postinst
    ${PROJECT_SOURCE_DIR}/packaging/prerm ${PROJECT_SOURCE_DIR}/packaging/triggers)
set(CPACK_DEBIAN_SMEW_DESCRIPTION
    "Turns JSON, logs and OpenTelemetry into typed tables, and queries them with SQL.\nComes with the C libraries and the extension for DuckDB.")
set(CPACK_DEBIAN_LAKE_PACKAGE_NAME smew-lake)
set(CPACK_DEBIAN_LAKE_DESCRIPTION "The build of smew that keeps its tables in a DuckLake, on PostgreSQL and S3.")
set(CPACK_VERBATIM_VARIABLES ON)
include(CPack)
