# Installs the server, as the component `runtime`, and packs it as a .deb.
install(TARGETS sluice RUNTIME COMPONENT runtime)
install(DIRECTORY proto/sluice/v1 proto/sluice/wire
        DESTINATION ${CMAKE_INSTALL_DATADIR}/sluice/proto/sluice COMPONENT runtime)
install(FILES deploy/systemd/sluice.yaml deploy/alerts.yml deploy/grafana/dashboard.json
              deploy/service-config.json
        DESTINATION ${CMAKE_INSTALL_DATADIR}/sluice COMPONENT runtime)
install(FILES deploy/systemd/sluice.service DESTINATION lib/systemd/system COMPONENT runtime)

# The binary writes the script at install time, so that building `sluice` alone is enough.
function(sluice_install_completion shell path)
  install(CODE "
    set(script \"${CMAKE_INSTALL_DATADIR}/${path}\")
    cmake_path(ABSOLUTE_PATH script BASE_DIRECTORY \"\${CMAKE_INSTALL_PREFIX}\")
    list(APPEND CMAKE_INSTALL_MANIFEST_FILES \"\${script}\")
    string(PREPEND script \"\$ENV{DESTDIR}\")
    message(STATUS \"Installing: \${script}\")
    cmake_path(GET script PARENT_PATH directory)
    file(MAKE_DIRECTORY \"\${directory}\")
    execute_process(COMMAND \"$<TARGET_FILE:sluice>\" completion ${shell}
                    OUTPUT_FILE \"\${script}\" COMMAND_ERROR_IS_FATAL ANY)
    file(CHMOD \"\${script}\" PERMISSIONS OWNER_READ OWNER_WRITE GROUP_READ WORLD_READ)"
    COMPONENT runtime)
endfunction()
sluice_install_completion(bash bash-completion/completions/sluice)
sluice_install_completion(zsh zsh/vendor-completions/_sluice)
sluice_install_completion(fish fish/vendor_completions.d/sluice.fish)

# Only the package holds this. `cmake --install` stays within its prefix, and never overwrites an
# operator's file.
install(FILES deploy/systemd/sluice.yaml DESTINATION /etc/sluice
        COMPONENT configuration EXCLUDE_FROM_ALL)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The sluice maintainers")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "gRPC server that runs jobs on named, bounded thread pools")
set(CPACK_PACKAGE_DESCRIPTION "Any program can be a job. Overload gets a fast refusal that says why,
and every pool can be watched and resized while it runs.")
set(CPACK_STRIP_FILES ON)
set(CPACK_COMPONENTS_ALL runtime configuration) # `development` is left to `cmake --install`.
set(CPACK_COMPONENTS_GROUPING ALL_COMPONENTS_IN_ONE)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION net)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "passwd, procps") # For useradd, and the unit's kill.
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA conffiles postinst prerm postrm)
list(TRANSFORM CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA PREPEND ${PROJECT_SOURCE_DIR}/deploy/debian/)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
include(CPack)
