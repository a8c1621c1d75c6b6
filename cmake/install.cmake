# `cmake --install` and `cpack`. Both take every install() rule of the project, so a worker program needs only its own.
include(CMakePackageConfigHelpers)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/kmbench)

install(TARGETS kmbench_library EXPORT kmbench INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/kmbench TYPE INCLUDE PATTERN embedded.hpp EXCLUDE)
install(EXPORT kmbench NAMESPACE kmbench:: FILE kmbenchConfig.cmake DESTINATION ${package_folder})
write_basic_package_version_file(kmbenchConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/kmbenchConfigVersion.cmake DESTINATION ${package_folder})
install(FILES LICENSE TYPE DOC)
# The samples are inside the program, so their licences go with it.
file(GLOB credits datasets/samples/LICENSE* datasets/samples/README*)
install(FILES ${credits} DESTINATION ${CMAKE_INSTALL_DOCDIR}/samples)

if(KMBENCH_PROGRAMS)
  install(TARGETS kmbench)
  # `make` builds only the programs, and what it leaves should be ready to install.
  add_dependencies(kmbench kmbench_library)
endif()

set(CPACK_GENERATOR TGZ)
find_program(KMBENCH_SHLIBDEPS dpkg-shlibdeps)
if(KMBENCH_SHLIBDEPS)
  list(APPEND CPACK_GENERATOR DEB)
endif()
set(CPACK_PACKAGE_CONTACT "The kmbench developers")
set(CPACK_PACKAGE_DESCRIPTION "Times k-means and nearest-neighbour implementations, and runs them on tables and images.")
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR})
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
include(CPack)
