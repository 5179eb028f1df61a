/* SPDX-License-Identifier: MIT OR GPL-2.0 WITH Linux-syscall-note */
/* The interface of /dev/exporter, which stands in for a GPU's driver. */
#ifndef EXPORTER_UAPI_H
#define EXPORTER_UAPI_H

#include <linux/ioctl.h>
#include <linux/types.h>

/* With no flag it acts as NVIDIA's: it never moves, and cannot be mapped. */
#define EXPORTER_MAPPABLE 1U
/* It moves unless it is pinned, as AMD's and Intel's do. */
#define EXPORTER_MOVES 2U
/* It gives a peer physical addresses, whatever its IOMMU does. */
#define EXPORTER_PAST_IOMMU 4U
/* It lets no peer attach. */
#define EXPORTER_REFUSES 8U

/* NOLINTBEGIN(readability-identifier-naming) */
struct exporter_range {
	/* Of a BAR. The dma-buf has the range's 16 KiB pieces in reverse. */
	__u64 address;
	__u64 length;
	__u64 flags;
};
/* NOLINTEND(readability-identifier-naming) */

#define EXPORTER_PIECE 0x4000

/* Returns a dma-buf. */
#define EXPORTER_EXPORT _IOW(0xee, 0, struct exporter_range)
/* Takes the memory of the dma-buf that is the argument from its importers. */
#define EXPORTER_TAKE_AWAY _IO(0xee, 1)

#endif
