# The shared library, and what an installation holds: headers, a CMake package, a pkg-config file.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

add_library(cupola SHARED)
add_library(cupola::cupola ALIAS cupola)
target_link_libraries(cupola PRIVATE cupola_core)
target_include_directories(cupola PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                         $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
# Worker threads and exit handlers outlive a dlclose, so the code must stay mapped.
target_link_options(cupola PRIVATE -Wl,--version-script=${CMAKE_CURRENT_LIST_DIR}/exports.map
                                   -Wl,-Bsymbolic-functions -Wl,-z,nodelete)
set_target_properties(cupola PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/cupola)
install(TARGETS cupola EXPORT cupola)
install(DIRECTORY include/cupola TYPE INCLUDE)
install(EXPORT cupola NAMESPACE cupola:: FILE cupolaConfig.cmake DESTINATION ${package_folder})
write_basic_package_version_file(cupolaConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/cupolaConfigVersion.cmake DESTINATION ${package_folder})

# Paths relative to the file itself keep it right under `cmake --install --prefix`.
file(RELATIVE_PATH headers_from_pkgconfig ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig
     ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/cupola.pc.in cupola.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/cupola.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
