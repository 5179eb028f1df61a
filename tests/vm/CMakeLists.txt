# These tests run in QEMU guests, never here, so CTest knows the guests and not the cases.
barlease_program(barlease-vm-tests COMPONENT never
  SOURCES
    claimed_bar_test.cc
    direct_test.cc
    examples_test.cc
    iommu_test.cc
    machine.cc
    pci_test.cc
    proof_test.cc
    race_test.cc
    ring_test.cc
    routes_test.cc
    shim_test.cc
    stream_test.cc
  LINK barlease_harness barlease_objects barlease_mastering nlohmann_json::nlohmann_json)

set(strict "[iommu],[shim]")
set(lazy "[iommu],[restart],[routes],[examples]")
set(pt "[direct],[pt]")
set(off "[direct],[pci]")
# Each mode always runs on one kernel, and each kernel in a mode that has an IOMMU. These guests
# repeat a mode on the other kernel, so they run only under `ctest -C long`.
set(repeats 6.1-strict 6.12-lazy 6.12-pt 6.1-off)
foreach(kernel 6.1 6.12)
  set(folder ${PROJECT_BINARY_DIR}/vm/${kernel})
  set(name "vm:the modules build clean for Linux ${kernel}")
  add_test(NAME ${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/prepare ${folder} ${kernel})
  set_tests_properties(${name} PROPERTIES FIXTURES_SETUP linux${kernel} SKIP_RETURN_CODE 77 COST 200)
  foreach(mode lazy strict pt off)
    set(name "vm:Linux ${kernel}, IOMMU ${mode}")
    set(only_if_long "")
    if(${kernel}-${mode} IN_LIST repeats)
      set(only_if_long CONFIGURATIONS long)
    endif()
    add_test(NAME ${name} ${only_if_long}
      COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/boot ${folder} ${mode} barlease-vm-tests --durations yes ${${mode}})
    set_tests_properties(${name} PROPERTIES FIXTURES_REQUIRED linux${kernel} SKIP_RETURN_CODE 77 TIMEOUT 900 COST 100)
  endforeach()
endforeach()
