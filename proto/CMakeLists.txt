barlease_protos(barlease_api
  ROOT ${CMAKE_CURRENT_SOURCE_DIR}
  SERVICE barlease/v1/broker.proto
  FILES
    barlease/v1/broker.proto
    barlease/v1/descriptors.proto
    barlease/v1/errors.proto
    barlease/v1/resources.proto)
target_link_libraries(barlease_api PUBLIC gRPC::grpc++)

install(DIRECTORY barlease DESTINATION ${CMAKE_INSTALL_DATADIR}/barlease/proto)
