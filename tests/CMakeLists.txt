# Nothing here is built by default: ask for the target `tests` or `fuzzers`.
add_custom_target(tests)
add_custom_target(fuzzers)

function(smew_test_program name source library group)
  add_executable(${name} EXCLUDE_FROM_ALL ${source})
  target_include_directories(${name} PRIVATE .)
  target_link_libraries(${name} PRIVATE ${library})
  add_dependencies(${group} ${name})
endfunction()

file(GLOB unit_sources CONFIGURE_DEPENDS unit/*.c)
foreach(source ${unit_sources})
  get_filename_component(name ${source} NAME_WE)
  smew_test_program(${name} ${source} "smew_server;cmocka" tests)
  add_test(NAME ${name} COMMAND ${name})
endforeach()
target_link_libraries(test_api PRIVATE smew_library)

# Programs that the Python tests run, to reach a module that has no command of its own.
file(GLOB driver_sources CONFIGURE_DEPENDS drivers/*.c)
foreach(source ${driver_sources})
  get_filename_component(name ${source} NAME_WE)
  smew_test_program(${name} ${source} smew_server tests)
endforeach()

# Declared in every build, so that clang-tidy finds their flags.
file(GLOB fuzz_sources CONFIGURE_DEPENDS fuzz/*.c)
foreach(source ${fuzz_sources})
  get_filename_component(name ${source} NAME_WE)
  smew_test_program(fuzz_${name} ${source} smew_cores fuzzers)
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  set_target_properties(fuzz_${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
endforeach()
target_link_libraries(fuzz_raw_sql PRIVATE smew_services)
target_link_libraries(fuzz_server_input PRIVATE smew_server)
target_link_libraries(fuzz_local_message PRIVATE smew_server)
target_link_libraries(fuzz_guard PRIVATE smew_server)
target_link_libraries(fuzz_kafka_messages PRIVATE smew_server)
