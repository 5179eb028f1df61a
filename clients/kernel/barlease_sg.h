/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/*
 * For a kernel driver whose device is a peer of barlease: turns a lease's bus
 * extents into a scatter list that is ready for the device. Copy this file into
 * your driver. It needs no symbol of barlease's.
 *
 * The broker has mapped the extents already, so the list has only DMA addresses
 * and lengths. Never map, unmap or sync it, and never ask it for a page.
 */
#ifndef BARLEASE_SG_H
#define BARLEASE_SG_H

#include <linux/capability.h>
#include <linux/dma-mapping.h>
#include <linux/iommu.h>
#include <linux/scatterlist.h>
#include <linux/uaccess.h>

/* User space's barlease_bus_extent_t and barlease::BusExtent are laid out so. */
struct barlease_sg_extent {
	u64 address;
	u64 length;
};

/* What the DMA engine can take, besides the device's DMA mask. */
struct barlease_sg_limits {
	u32 max_extents;
	/* Of all extents together. */
	u32 max_bytes;
	/* Of each address and length: a power of two, or zero for none. */
	u32 alignment;
};

static inline int barlease_sg_is_another(struct device *member, void *device)
{
	return member != device;
}

/*
 * Whether the calling process may aim @device. A driver cannot tell a lease's
 * address from any other. An IOMMU does that if the device has a translating
 * domain to itself. Otherwise the caller is trusted with all memory.
 *
 * Even then the caller reaches the driver's own DMA mappings, and the BARs of
 * any neighbour that `barlease doctor` finds no ACS in front of.
 */
static inline bool barlease_sg_permitted(struct device *device)
{
	struct iommu_domain *domain = iommu_get_domain_for_dev(device);
	struct iommu_group *group = iommu_group_get(device);
	bool isolated = domain && iommu_is_dma_domain(domain) &&
			!iommu_group_for_each_dev(group, device,
						  barlease_sg_is_another);

	iommu_group_put(group);
	return isolated || capable(CAP_SYS_RAWIO);
}

static inline int barlease_sg_check(struct device *device,
				    const struct barlease_sg_extent *extent,
				    u32 alignment, u32 room)
{
	u64 mask = dma_get_mask(device);

	if (!extent->length)
		return -EINVAL;
	if (extent->length > room)
		return -EMSGSIZE;
	if (alignment &&
	    !IS_ALIGNED(extent->address | extent->length, alignment))
		return -EINVAL;
	/* The engine would drop the high bits, and go somewhere else. */
	if (extent->address > mask ||
	    extent->length - 1 > mask - extent->address)
		return -ERANGE;
	return 0;
}

/*
 * Reads @count extents from user space, checks them, and fills @table. Returns
 * their length in all, and the caller then frees @table with sg_free_table().
 *
 * -EPERM	barlease_sg_permitted() says no
 * -EINVAL	there is no extent or too many, or one is empty or not aligned
 * -EMSGSIZE	they have more than max_bytes
 * -ERANGE	one does not lie under the device's DMA mask
 * -EFAULT, -ENOMEM
 */
static inline s64 barlease_sg_from_user(struct sg_table *table,
					struct device *device,
					const void __user *extents, u32 count,
					const struct barlease_sg_limits *limits)
{
	struct barlease_sg_extent extent;
	struct scatterlist *entry;
	u32 total = 0, i;
	int error;

	if (!barlease_sg_permitted(device))
		return -EPERM;
	if (!count || count > limits->max_extents)
		return -EINVAL;
	error = sg_alloc_table(table, count, GFP_KERNEL);
	if (error)
		return error;
	for_each_sgtable_sg(table, entry, i) {
		error = -EFAULT;
		if (!copy_from_user(&extent, extents + i * sizeof(extent),
				    sizeof(extent)))
			error = barlease_sg_check(device, &extent,
						  limits->alignment,
						  limits->max_bytes - total);
		if (error) {
			sg_free_table(table);
			return error;
		}
		entry->length = extent.length;
		sg_dma_address(entry) = extent.address;
		sg_dma_len(entry) = extent.length;
		total += extent.length;
	}
	return total;
}

#endif
