// The NVIDIA kernel driver's user interface, as far as barlease calls it. All of it is here.
//
// With one exception, the layouts are the same in releases 535 to 595 of
// github.com/NVIDIA/open-gpu-kernel-modules. Each is marked with its name and header there. The
// driver refuses a call whose size is wrong.

#pragma once

#include <array>
#include <cstdint>

namespace barlease::memory::nvidia {

inline constexpr char kIoctlType = 'F';
using Handle = uint32_t;

// nvstatuscodes.h
inline constexpr uint32_t kStatusInsufficientResources = 0x1a;
inline constexpr uint32_t kStatusNoMemory = 0x51;

// nv_ioctl_card_info_t, nv-ioctl.h
struct CardInfo {
  uint8_t valid;
  uint32_t domain;
  uint8_t bus;
  uint8_t slot;
  uint8_t function;
  uint16_t vendor_id;
  uint16_t device_id;
  uint32_t gpu_id;
  uint16_t interrupt_line;
  uint64_t register_address;
  uint64_t register_size;
  uint64_t aperture_address;
  uint64_t aperture_size;
  uint32_t minor;
  std::array<uint8_t, 10> name;
};
static_assert(sizeof(CardInfo) == 72);

struct ListCards {
  static constexpr int kNumber = 200;
  std::array<CardInfo, 32> cards;
};

// nv_ioctl_register_fd_t, nv-ioctl.h. Makes a GPU's descriptor hold a control descriptor open.
struct RegisterFd {
  static constexpr int kNumber = 201;
  int control_fd;
};

// nv_ioctl_rm_api_version_t, nv-ioctl.h
struct QueryVersion {
  static constexpr int kNumber = 210;
  uint32_t command = '2';
  uint32_t reply;
  std::array<char, 64> version;
};

// NVOS00_PARAMETERS, nvos.h
struct Free {
  static constexpr int kNumber = 0x29;
  Handle client;
  Handle parent;
  Handle object;
  uint32_t status;
};

// NVOS54_PARAMETERS, nvos.h
struct Control {
  static constexpr int kNumber = 0x2a;
  Handle client;
  Handle object;
  uint32_t command;
  uint32_t flags;
  void* parameters;
  uint32_t size;
  uint32_t status;
};
static_assert(sizeof(Control) == 32);

// NVOS21_PARAMETERS, nvos.h
struct Allocate {
  static constexpr int kNumber = 0x2b;
  Handle client;
  Handle parent;
  Handle object;
  uint32_t object_class;
  void* parameters;
  uint32_t size;
  uint32_t status;
};
static_assert(sizeof(Allocate) == 32);
inline constexpr uint32_t kClassClient = 0x41;

// NVOS33_PARAMETERS, nvos.h, in nv_ioctl_nvos33_parameters_with_fd, nv-unix-nvos-params-wrappers.h
struct MapMemory {
  static constexpr int kNumber = 0x4e;
  Handle client;
  Handle device;
  Handle memory;
  uint64_t offset;
  uint64_t length;
  // Out: of the first byte only.
  uint64_t physical_address;
  uint32_t status;
  uint32_t flags;
  int fd;
};
static_assert(sizeof(MapMemory) == 56);
inline constexpr uint32_t kMapReadOnly = 1;

// NV0080_ALLOC_PARAMETERS, class/cl0080.h
struct DeviceParameters {
  static constexpr uint32_t kClass = 0x80;
  uint32_t device_instance;
  Handle share_with_client;
  Handle target_client;
  Handle target_device;
  uint32_t flags;
  std::array<uint64_t, 3> address_space;
  uint32_t address_mode;
};
static_assert(sizeof(DeviceParameters) == 56);

// NV2080_ALLOC_PARAMETERS, class/cl2080.h
struct SubdeviceParameters {
  static constexpr uint32_t kClass = 0x2080;
  uint32_t subdevice_instance;
};

// NV2080_CTRL_FB_GET_INFO_PARAMS, ctrl2080fb.h. Its successor, V2, has changed in size.
struct GetMemoryInfo {
  static constexpr uint32_t kCommand = 0x20801301;
  static constexpr uint32_t kBar1KiB = 0x05;
  static constexpr uint32_t kHeapKiB = 0x09;
  static constexpr uint32_t kHeapFreeKiB = 0x16;
  static constexpr uint32_t kBar1FreeKiB = 0x1d;
  struct Item {
    uint32_t index;
    uint32_t value;
  };
  uint32_t count;
  Item* items;
};

// NV0000_CTRL_GPU_GET_ID_INFO_V2_PARAMS, ctrl0000gpu.h
struct GetIdInfo {
  static constexpr uint32_t kCommand = 0x205;
  uint32_t gpu_id;
  uint32_t flags;
  uint32_t device_instance;
  std::array<uint32_t, 5> unused;
};
static_assert(sizeof(GetIdInfo) == 32);

// NV0000_CTRL_OS_UNIX_IMPORT_OBJECT_FROM_FD_PARAMS, ctrl0000unix.h
struct ImportFromFd {
  static constexpr uint32_t kCommand = 0x3d06;
  int fd;
  uint32_t type = 1;
  Handle device;
  Handle parent;
  Handle object;
};
static_assert(sizeof(ImportFromFd) == 20);

// NV0000_CTRL_CLIENT_OBJECTS_ARE_DUPLICATES_PARAMS, ctrl0000client.h
struct AreDuplicates {
  static constexpr uint32_t kCommand = 0xd07;
  Handle one;
  Handle other;
  uint8_t duplicates;
};
static_assert(sizeof(AreDuplicates) == 12);

// What CUDA says of an exported allocation, for the CUDA that imports it.
using ExportMetadata = std::array<uint8_t, 64>;

// NV0000_CTRL_OS_UNIX_GET_EXPORT_OBJECT_INFO_PARAMS, ctrl0000unix.h. It has one number after the
// descriptor in release 535, and two from 545 on.
template <size_t kNumbers>
struct GetExportInfo {
  static constexpr uint32_t kCommand = 0x3d08;
  int fd;
  std::array<uint32_t, kNumbers> unused;
  uint16_t max_objects;
  ExportMetadata metadata;
};
static_assert(sizeof(GetExportInfo<1>) == 76 && sizeof(GetExportInfo<2>) == 80);

// NV0000_CTRL_OS_UNIX_EXPORT_OBJECTS_TO_FD_PARAMS, ctrl0000unix.h
struct ExportToFd {
  static constexpr uint32_t kCommand = 0x3d0b;
  int fd;
  Handle device;
  uint16_t max_objects;
  ExportMetadata metadata;
  std::array<Handle, 512> objects;
  uint16_t count;
  uint16_t index;
};
static_assert(sizeof(ExportToFd) == 2128);

}  // namespace barlease::memory::nvidia
