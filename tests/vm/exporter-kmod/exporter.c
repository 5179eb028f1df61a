// SPDX-License-Identifier: MIT OR GPL-2.0
/* Exports ranges of a BAR as dma-bufs, and counts what importers hold. */

#include <linux/dma-buf.h>
#include <linux/dma-mapping.h>
#include <linux/dma-resv.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/uaccess.h>

#include "exporter_uapi.h"

/* The tests make one call at a time. */
static int buffers, pins, mappings;
module_param(buffers, int, 0444);
module_param(pins, int, 0444);
module_param(mappings, int, 0444);
/* Where the first piece was last mapped. No lease gives that address out. */
static unsigned long own_address;
module_param(own_address, ulong, 0444);

static phys_addr_t address_of(const struct exporter_range *range, u64 offset)
{
	return range->address + range->length - EXPORTER_PIECE -
	       round_down(offset, EXPORTER_PIECE) + offset % EXPORTER_PIECE;
}

static int attach(struct dma_buf *buffer, struct dma_buf_attachment *attachment)
{
	const struct exporter_range *range = buffer->priv;

	return attachment->peer2peer && !(range->flags & EXPORTER_REFUSES) ?
		       0 :
		       -EOPNOTSUPP;
}

static int pin(struct dma_buf_attachment *attachment)
{
	/* It moves to where it can stay. */
	if (!pins++)
		dma_buf_move_notify(attachment->dmabuf);
	return 0;
}

static void unpin(struct dma_buf_attachment *attachment)
{
	pins--;
}

static void unmap(struct dma_buf_attachment *attachment, struct sg_table *table,
		  enum dma_data_direction direction)
{
	const struct exporter_range *range = attachment->dmabuf->priv;
	struct scatterlist *entry;
	unsigned int i;

	for_each_sgtable_sg(table, entry, i) {
		if (sg_dma_len(entry) && !(range->flags & EXPORTER_PAST_IOMMU))
			dma_unmap_resource(attachment->dev,
					   sg_dma_address(entry),
					   EXPORTER_PIECE, direction, 0);
	}
	sg_free_table(table);
	kfree(table);
	mappings--;
}

static struct sg_table *map(struct dma_buf_attachment *attachment,
			    enum dma_data_direction direction)
{
	const struct exporter_range *range = attachment->dmabuf->priv;
	struct sg_table *table = kzalloc(sizeof(*table), GFP_KERNEL);
	struct scatterlist *entry;
	dma_addr_t address;
	unsigned int i;

	if (!table ||
	    sg_alloc_table(table, range->length / EXPORTER_PIECE, GFP_KERNEL)) {
		kfree(table);
		return ERR_PTR(-ENOMEM);
	}
	mappings++;
	for_each_sgtable_sg(table, entry, i) {
		address = address_of(range, (u64)i * EXPORTER_PIECE);
		if (!(range->flags & EXPORTER_PAST_IOMMU))
			address = dma_map_resource(attachment->dev, address,
						   EXPORTER_PIECE, direction,
						   0);
		if (dma_mapping_error(attachment->dev, address)) {
			unmap(attachment, table, direction);
			return ERR_PTR(-ENOMEM);
		}
		sg_dma_address(entry) = address;
		sg_dma_len(entry) = EXPORTER_PIECE;
	}
	own_address = sg_dma_address(table->sgl);
	return table;
}

static int map_for_cpu(struct dma_buf *buffer, struct vm_area_struct *vma)
{
	const struct exporter_range *range = buffer->priv;
	unsigned long at;
	int error = 0;

	if (!(range->flags & EXPORTER_MAPPABLE))
		return -EOPNOTSUPP;
	vma->vm_page_prot = pgprot_writecombine(vma->vm_page_prot);
	for (at = vma->vm_start; at < vma->vm_end && !error; at += PAGE_SIZE)
		error = remap_pfn_range(
			vma, at,
			PFN_DOWN(address_of(range, PFN_PHYS(vma->vm_pgoff) +
							   at - vma->vm_start)),
			PAGE_SIZE, vma->vm_page_prot);
	return error;
}

static void release(struct dma_buf *buffer)
{
	kfree(buffer->priv);
	buffers--;
}

#define COMMON_OPERATIONS                                                      \
	.attach = attach, .map_dma_buf = map, .unmap_dma_buf = unmap,          \
	.mmap = map_for_cpu, .release = release

static const struct dma_buf_ops fixed = { COMMON_OPERATIONS };
static const struct dma_buf_ops moving = { COMMON_OPERATIONS, .pin = pin,
					   .unpin = unpin };

static long export(void __user *argument)
{
	struct exporter_range *range = memdup_user(argument, sizeof(*range));
	DEFINE_DMA_BUF_EXPORT_INFO(info);
	struct dma_buf *buffer;

	if (IS_ERR(range))
		return PTR_ERR(range);
	info.ops = range->flags & EXPORTER_MOVES ? &moving : &fixed;
	info.size = range->length;
	info.flags = O_RDWR;
	info.priv = range;
	buffer = dma_buf_export(&info);
	if (IS_ERR(buffer)) {
		kfree(range);
		return PTR_ERR(buffer);
	}
	buffers++;
	return dma_buf_fd(buffer, O_CLOEXEC);
}

static long take_away(int fd)
{
	struct dma_buf *buffer = dma_buf_get(fd);

	if (IS_ERR(buffer))
		return PTR_ERR(buffer);
	dma_resv_lock(buffer->resv, NULL);
	dma_buf_move_notify(buffer);
	dma_resv_unlock(buffer->resv);
	dma_buf_put(buffer);
	return 0;
}

static long exporter_ioctl(struct file *file, unsigned int command,
			   unsigned long argument)
{
	if (command == EXPORTER_EXPORT)
		return export((void __user *)argument);
	return command == EXPORTER_TAKE_AWAY ? take_away(argument) : -ENOTTY;
}

static const struct file_operations operations = {
	.owner = THIS_MODULE,
	.unlocked_ioctl = exporter_ioctl,
};

static struct miscdevice exporter = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "exporter",
	.fops = &operations,
};
module_misc_device(exporter);

MODULE_DESCRIPTION("An exporter of dma-bufs, for the tests of barlease");
MODULE_LICENSE("Dual MIT/GPL");
MODULE_INFO(import_ns, "DMA_BUF");
