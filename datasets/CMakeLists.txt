file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(kmbench_datasets STATIC ${sources})
set_source_files_properties(${sources} PROPERTIES UNITY_GROUP tables)
kmbench_sources(kmbench_datasets formats formats)
kmbench_sources(kmbench_datasets image image)
kmbench_sources(kmbench_datasets text text)
target_include_directories(kmbench_datasets SYSTEM PRIVATE ${LZF_INCLUDE_DIR})
target_link_libraries(kmbench_datasets PUBLIC kmbench_options
                                       PRIVATE CURL::libcurl OpenSSL::Crypto ZLIB::ZLIB JPEG::JPEG PNG::PNG TIFF::TIFF
                                               FastFloat::fast_float ICU::i18n ICU::uc nlohmann_json::nlohmann_json
                                               ${LZF_LIBRARY})
kmbench_embed(kmbench_datasets sample_files samples/brain-axial90.png samples/coffee.png samples/retina.jpg)
