find_package(CURL REQUIRED)
find_package(JPEG REQUIRED)
find_package(PNG REQUIRED)
find_package(TIFF REQUIRED)
find_package(OpenSSL REQUIRED COMPONENTS Crypto)
find_package(ZLIB REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(kmbench_datasets STATIC ${sources})
set_source_files_properties(${sources} PROPERTIES UNITY_GROUP tables)
kmbench_sources(kmbench_datasets formats formats)
kmbench_sources(kmbench_datasets image image)
kmbench_sources(kmbench_datasets text text)
target_link_libraries(kmbench_datasets PUBLIC kmbench_options PRIVATE CURL::libcurl OpenSSL::Crypto ZLIB::ZLIB
                                       JPEG::JPEG PNG::PNG TIFF::TIFF)
kmbench_embed(kmbench_datasets sample_files samples/brain-axial90.png samples/coffee.png samples/retina.jpg)

find_package(FastFloat REQUIRED)
find_package(ICU REQUIRED COMPONENTS i18n uc)
target_link_libraries(kmbench_datasets PRIVATE FastFloat::fast_float ICU::i18n ICU::uc)

find_package(nlohmann_json REQUIRED)
# liblzf's own release has no package file, and Debian and conda-forge put its header in different places.
find_path(LZF_INCLUDE_DIR lzf.h PATH_SUFFIXES liblzf REQUIRED)
find_library(LZF_LIBRARY lzf REQUIRED)
target_include_directories(kmbench_datasets SYSTEM PRIVATE ${LZF_INCLUDE_DIR})
target_link_libraries(kmbench_datasets PRIVATE nlohmann_json::nlohmann_json ${LZF_LIBRARY})
