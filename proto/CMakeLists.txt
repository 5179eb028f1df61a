# The enums and page layouts that the broker and its clients share.
add_library(barlease_shared INTERFACE)
target_include_directories(barlease_shared INTERFACE include)

barlease_protos(barlease_api
  ROOT ${CMAKE_CURRENT_SOURCE_DIR}
  SERVICE barlease/v1/broker.proto
  FILES
    barlease/v1/broker.proto
    barlease/v1/descriptors.proto
    barlease/v1/errors.proto
    barlease/v1/resources.proto
    barlease/v1/streams.proto)
target_link_libraries(barlease_api PUBLIC barlease_shared gRPC::grpc++)

install(DIRECTORY barlease DESTINATION ${CMAKE_INSTALL_DATADIR}/barlease/proto)
