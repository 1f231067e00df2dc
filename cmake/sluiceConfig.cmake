include(CMakeFindDependencyMacro)
find_dependency(Threads)
find_dependency(absl CONFIG)
include(${CMAKE_CURRENT_LIST_DIR}/sluice-pools.cmake)

# Only on request, so that sluice::pools needs none of the server's libraries.
if("server" IN_LIST sluice_FIND_COMPONENTS)
  enable_language(C) # Some of those libraries' packages need it.
  include(${CMAKE_CURRENT_LIST_DIR}/Dependencies.cmake)
  include(${CMAKE_CURRENT_LIST_DIR}/sluice-server.cmake)
endif()
