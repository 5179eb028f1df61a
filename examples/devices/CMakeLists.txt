# They drive QEMU's devices, so they are not installed. tests/vm/prepare builds edu-kmod/.
foreach(name e1000-receiver edu-actuator edu-ioctl edu-sensor nvme-read)
  string(REPLACE "-" "_" source ${name}.cc)
  barlease_program(${name} COMPONENT never SOURCES ${source} LINK barlease)
endforeach()
