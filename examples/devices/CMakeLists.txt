# They drive QEMU's devices, so they are not installed. tests/vm/prepare builds edu-kmod/.
foreach(name e1000-receiver edu-actuator edu-ioctl edu-sensor nvme-read)
  string(REPLACE "-" "_" source ${name}.cc)
  barlease_program(${name} COMPONENT never SOURCES ${source} LINK barlease)
endforeach()

if(TARGET PkgConfig::dpdk)
  barlease_program(dpdk-receiver COMPONENT never SOURCES dpdk_receiver.c LINK barlease PkgConfig::dpdk)
  target_compile_definitions(dpdk-receiver PRIVATE _GNU_SOURCE ALLOW_EXPERIMENTAL_API)
  set_target_properties(dpdk-receiver PROPERTIES C_STANDARD 11 UNITY_BUILD OFF)
endif()
