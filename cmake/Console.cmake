# Bundles web/ into the build folder, from where src/server/http/console.c takes it into the program.
execute_process(COMMAND ${PROJECT_SOURCE_DIR}/scripts/deps.sh web COMMAND_ERROR_IS_FATAL ANY)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS web/package-lock.json)

set(web_modules ${PROJECT_SOURCE_DIR}/.deps/web/node_modules)
set(console ${PROJECT_BINARY_DIR}/console)
set(console_files ${console}/index.html ${console}/icon.svg ${console}/main.js ${console}/main.css)
file(GLOB_RECURSE web_sources CONFIGURE_DEPENDS web/src/*)
add_custom_command(
  OUTPUT ${console_files} ${console}/files.c
  COMMAND ${CMAKE_COMMAND} -E env NODE_PATH=${web_modules} ${web_modules}/.bin/esbuild src/main.tsx --bundle --minify
          --format=esm --jsx=automatic --jsx-import-source=preact --tsconfig-raw={} --log-level=warning --outdir=${console}
  COMMAND ${CMAKE_COMMAND} -E copy index.html icon.svg ${console}
  COMMAND ${PROJECT_SOURCE_DIR}/scripts/embed.sh ${console}/files.c console ${console_files}
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}/web
  DEPENDS ${web_sources} web/index.html web/icon.svg web/package-lock.json scripts/embed.sh
  COMMENT "Bundling the console" VERBATIM)

# The bundle holds these libraries, whose licences must travel with it.
file(GLOB web_licences ${web_modules}/*/LICENSE ${web_modules}/@*/*/LICENSE)
set(console_licences ${PROJECT_BINARY_DIR}/LICENSE.console)
file(WRITE ${console_licences} "")
foreach(path ${web_licences})
  file(READ ${path} text)
  string(REGEX REPLACE ".*/node_modules/(.*)/LICENSE" "\\1" package ${path})
  file(APPEND ${console_licences} "==== ${package}\n\n${text}\n")
endforeach()

target_sources(smew_server PRIVATE ${console}/files.c)
