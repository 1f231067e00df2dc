# What find_package(sluice) reads.
include(CMakePackageConfigHelpers)
set(package_directory ${CMAKE_INSTALL_LIBDIR}/cmake/sluice)
write_basic_package_version_file(sluiceConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES cmake/sluiceConfig.cmake ${PROJECT_BINARY_DIR}/sluiceConfigVersion.cmake
        DESTINATION ${package_directory} COMPONENT development)
install(EXPORT sluice-pools NAMESPACE sluice:: DESTINATION ${package_directory}
        COMPONENT development)
if(SLUICE_SERVER)
  install(FILES cmake/Dependencies.cmake DESTINATION ${package_directory} COMPONENT development)
  install(EXPORT sluice-server NAMESPACE sluice:: DESTINATION ${package_directory}
          COMPONENT development)
endif()
