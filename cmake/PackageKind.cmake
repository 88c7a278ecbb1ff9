# CPack reads this once for each kind of package. Only an archive unpacks into a folder of its own.
if(CPACK_GENERATOR STREQUAL TGZ)
  set(CPACK_COMPONENT_INCLUDE_TOPLEVEL_DIRECTORY ON)
endif()
