# Executables link this. Sanitizers bring their own allocator.
add_library(sluice_allocator INTERFACE)
if(NOT SLUICE_SANITIZE)
  find_package(mimalloc CONFIG REQUIRED)
  target_link_libraries(sluice_allocator INTERFACE mimalloc)
endif()
