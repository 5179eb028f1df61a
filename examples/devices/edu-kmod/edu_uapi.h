/* SPDX-License-Identifier: MIT OR GPL-2.0 WITH Linux-syscall-note */
/*
 * The interface of /dev/edu-PCI_ADDRESS.
 *
 * It can be open once at a time (EBUSY). Unless an IOMMU isolates the device,
 * opening takes CAP_SYS_RAWIO (EPERM). The last close stops the device.
 */
#ifndef EDU_UAPI_H
#define EDU_UAPI_H

#include <linux/ioctl.h>
#include <linux/types.h>

#define EDU_MAX_EXTENTS 8
/* Some QEMU versions abort on a transfer that reaches the buffer's 4096th byte. */
#define EDU_MAX_BYTES 4095

#define EDU_TO_DEVICE 1
#define EDU_FROM_DEVICE 2

/* NOLINTBEGIN(readability-identifier-naming) */
struct edu_extent {
	__u64 bus_address;
	__u64 length;
};

struct edu_transfer {
	__u32 direction;
	__u32 count;
	struct edu_extent extents[EDU_MAX_EXTENTS];
};
/* NOLINTEND(readability-identifier-naming) */

#define EDU_GET_ADDRESS_MASK _IOR(0xed, 0, __u64)

/*
 * Moves bytes between the extents, in order, and the start of the device's
 * buffer. No DMA goes on after it returns. It cannot tell whether an IOMMU has
 * blocked the transfer.
 *
 * EINVAL: an unknown direction, no extent or too many, or an empty one.
 * EMSGSIZE: more than EDU_MAX_BYTES in all.
 * ERANGE: an extent does not lie under the address mask.
 * ETIMEDOUT: the device hangs, and has been stopped.
 * ENODEV: it has been stopped so, or unbound.
 */
#define EDU_TRANSFER _IOW(0xed, 1, struct edu_transfer)

#endif
