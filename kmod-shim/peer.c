// SPDX-License-Identifier: MIT OR GPL-2.0
/*
 * A window in a peer's IOMMU domain.
 *
 * The domain's addresses belong to the DMA API, which unmaps lazily and gives
 * an address out again at once. So it is asked only to reserve a range, by
 * mapping the zero page over it read-only. The frames go in and come out through
 * the IOMMU API, whose unmap waits for the hardware and leaves the range
 * reserved.
 */

#include <linux/delay.h>
#include <linux/dma-mapping.h>

#include "shim.h"

struct attachment {
	struct pci_dev *peer;
	struct iommu_domain *domain;
	/* The zero page, once for each frame. */
	struct sg_table zeros;
	dma_addr_t address;
	/* How many bytes from the address on are in the page tables. */
	size_t mapped;
	struct list_head spent_link;
};

/*
 * Attachments whose peer is said to have stopped, oldest first. Their addresses
 * are held back a while longer, for a driver that was wrong about that.
 */
#define MAX_SPENT 64
static DEFINE_MUTEX(spent_lock);
static LIST_HEAD(spent);
static unsigned int spent_count;

static int unmap_all(struct attachment *attachment)
{
	if (attachment->mapped &&
	    WARN_ON(iommu_unmap(attachment->domain, attachment->address,
				attachment->mapped) != attachment->mapped))
		return -EIO;
	attachment->mapped = 0;
	return 0;
}

/* Under spent_lock. Nothing of it is mapped. */
static void free_one_spent(struct attachment *attachment)
{
	struct device *device = &attachment->peer->dev;
	struct sg_table *zeros = &attachment->zeros;

	list_del(&attachment->spent_link);
	spent_count--;
	/*
	 * The DMA API wants to find what it mapped. Short of memory for that,
	 * the address is lost; if the domain was replaced, it went with it.
	 */
	if (iommu_get_domain_for_dev(device) == attachment->domain &&
	    map_list(attachment->domain, attachment->address, zeros->sgl,
		     zeros->orig_nents, IOMMU_READ) > 0)
		dma_unmap_sgtable(device, zeros, DMA_TO_DEVICE, 0);
	sg_free_table(zeros);
	pci_dev_put(attachment->peer);
	kfree(attachment);
}

/* Those of @peer, or all. */
void peer_free_spent(const struct pci_dev *peer)
{
	struct attachment *attachment, *next;

	mutex_lock(&spent_lock);
	list_for_each_entry_safe(attachment, next, &spent, spent_link) {
		if (!peer || attachment->peer == peer)
			free_one_spent(attachment);
	}
	mutex_unlock(&spent_lock);
}

/* Leaves the zero page mapped over a fresh range of @count pages. */
static int reserve(struct attachment *attachment, unsigned long count)
{
	struct device *device = &attachment->peer->dev;
	struct sg_table *zeros = &attachment->zeros;
	struct scatterlist *entry;
	bool whole = true;
	dma_addr_t end;
	unsigned int i;

	if (sg_alloc_table(zeros, count, GFP_KERNEL))
		return -ENOMEM;
	for_each_sgtable_sg(zeros, entry, i)
		sg_set_page(entry, ZERO_PAGE(0), PAGE_SIZE, 0);
	if (dma_map_sgtable(device, zeros, DMA_TO_DEVICE, 0)) {
		peer_free_spent(attachment->peer);
		/* In lazy mode they come free with the next flush. */
		msleep(50);
		if (dma_map_sgtable(device, zeros, DMA_TO_DEVICE, 0))
			return -ENOSPC;
	}

	/* For an untrusted device each page gets an address of its own. */
	attachment->address = sg_dma_address(zeros->sgl);
	end = attachment->address;
	for_each_sgtable_dma_sg(zeros, entry, i) {
		whole &= sg_dma_address(entry) == end;
		end += sg_dma_len(entry);
	}
	if (!whole ||
	    iommu_iova_to_phys(attachment->domain, attachment->address) !=
		    PFN_PHYS(page_to_pfn(ZERO_PAGE(0)))) {
		dma_unmap_sgtable(device, zeros, DMA_TO_DEVICE, 0);
		return -EOPNOTSUPP;
	}
	attachment->mapped = PFN_PHYS(count);
	return 0;
}

static int map_frames(struct attachment *attachment,
		      const struct window *window)
{
	const struct frames *frames = &window->frames;
	int access = IOMMU_READ | (frames->provider ? IOMMU_MMIO : IOMMU_CACHE);
	int error = unmap_all(attachment);
	unsigned long run, i;

	if (window->flags & BARLEASE_WRITE)
		access |= IOMMU_WRITE;
	for (i = 0; i < frames->count && !error; i += run) {
		run = frames_run(frames, i);
		error = map_range(attachment->domain,
				  attachment->address + PFN_PHYS(i),
				  PFN_PHYS(frames->pfns[i]), PFN_PHYS(run),
				  access);
		if (!error)
			attachment->mapped += PFN_PHYS(run);
		cond_resched();
	}
	return error;
}

/* Under its device lock. Returns NULL if no IOMMU translates for it. */
struct iommu_domain *peer_domain(struct pci_dev *peer)
{
	struct iommu_domain *domain = iommu_get_domain_for_dev(&peer->dev);

	if (!peer->driver)
		return ERR_PTR(-EUNATCH);
	if (peer->driver->driver_managed_dma)
		return ERR_PTR(-EBUSY);
	return domain && iommu_is_dma_domain(domain) ? domain : NULL;
}

/* Under the peer's device lock too. */
int peer_attach(struct window *window, struct pci_dev *peer, u64 *bus_address)
{
	struct iommu_domain *domain = peer_domain(peer);
	struct attachment *attachment;
	int error;

	if (window->flags & BARLEASE_DESCRIPTOR)
		return -EPERM;
	if (window->closing)
		return -ESTALE;
	if (window->attachment || (window->peer && window->peer != peer))
		return -EALREADY;
	if (IS_ERR_OR_NULL(domain))
		return domain ? PTR_ERR(domain) : -EOPNOTSUPP;

	attachment = kzalloc(sizeof(*attachment), GFP_KERNEL);
	if (!attachment)
		return -ENOMEM;
	attachment->peer = peer;
	attachment->domain = domain;
	error = reserve(attachment, window->frames.count);
	if (error) {
		sg_free_table(&attachment->zeros);
		kfree(attachment);
		return error;
	}
	window->peer = pci_dev_get(peer);
	window->attachment = attachment;
	*bus_address = attachment->address;
	error = map_frames(attachment, window);
	if (!error)
		WRITE_ONCE(window->flags, window->flags | BARLEASE_ATTACHED);
	else if (!peer_cut(window))
		peer_detach(window);
	return error;
}

int peer_cut(struct window *window)
{
	struct attachment *attachment = window->attachment;

	/* Once the driver has gone, an admin can replace the domain. */
	if (!attachment || iommu_get_domain_for_dev(&attachment->peer->dev) !=
				   attachment->domain)
		return 0;
	return unmap_all(attachment);
}

/* After peer_cut(). */
void peer_detach(struct window *window)
{
	if (!window->attachment)
		return;
	mutex_lock(&spent_lock);
	list_add_tail(&window->attachment->spent_link, &spent);
	if (++spent_count > MAX_SPENT)
		free_one_spent(list_first_entry(&spent, struct attachment,
						spent_link));
	mutex_unlock(&spent_lock);
	window->attachment = NULL;
}
