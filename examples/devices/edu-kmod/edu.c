// SPDX-License-Identifier: MIT OR GPL-2.0
/*
 * A driver for QEMU's edu that takes bus addresses from its user.
 *
 * The usual driver takes a pointer, pins its pages and maps them for DMA. A
 * window on a BAR has no pages to pin. So here the broker has done the mapping,
 * barlease_sg.h checks the request, and the driver only programs the engine.
 */

#include <linux/dma-mapping.h>
#include <linux/iopoll.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/pci.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "barlease_sg.h"
#include "edu_uapi.h"

#define REG_SOURCE 0x80
#define REG_DESTINATION 0x88
#define REG_COUNT 0x90
#define REG_COMMAND 0x98
#define COMMAND_RUN BIT(0)
#define COMMAND_TO_BUS BIT(1)
#define DEVICE_BUFFER 0x40000

static unsigned int dma_bits = 28;
module_param(dma_bits, uint, 0444);
MODULE_PARM_DESC(dma_bits, "Address bits, as in QEMU's dma_mask (28 to 64)");

struct edu {
	struct miscdevice misc;
	char name[32];
	u64 mask;
	/* One for the binding, and one for the open file, which can outlast it. */
	struct kref references;
	/* Guards the rest, and the engine. */
	struct mutex lock;
	bool open;
	/* These two may be used only while bound, which running implies. */
	struct pci_dev *pdev;
	void __iomem *registers;
	bool running;
};

static struct edu *edu_of(struct file *file)
{
	return container_of(file->private_data, struct edu, misc);
}

static void edu_free(struct kref *references)
{
	kfree(container_of(references, struct edu, references));
}

static int await_idle(struct edu *edu)
{
	u32 command;

	return readl_poll_timeout(edu->registers + REG_COMMAND, command,
				  !(command & COMMAND_RUN), 10 * USEC_PER_MSEC,
				  10 * USEC_PER_SEC);
}

/* Whatever the engine is doing, it reaches no memory after this. */
static void stop(struct edu *edu)
{
	if (!edu->running)
		return;
	edu->running = false;
	pci_clear_master(edu->pdev);
	/* The answer to a read cannot pass the device's earlier writes. */
	readl(edu->registers + REG_COMMAND);
}

/* misc_deregister() waits for this, so the device is bound. */
static int edu_open(struct inode *inode, struct file *file)
{
	struct edu *edu = edu_of(file);
	int error;

	if (!barlease_sg_permitted(&edu->pdev->dev))
		return -EPERM;

	mutex_lock(&edu->lock);
	/* edu has no reset, so what an earlier user began must run out first. */
	error = edu->open ? -EBUSY : await_idle(edu);
	if (!error) {
		kref_get(&edu->references);
		pci_set_master(edu->pdev);
		edu->open = true;
		edu->running = true;
	}
	mutex_unlock(&edu->lock);
	return error;
}

static int edu_release(struct inode *inode, struct file *file)
{
	struct edu *edu = edu_of(file);

	mutex_lock(&edu->lock);
	stop(edu);
	edu->open = false;
	mutex_unlock(&edu->lock);
	kref_put(&edu->references, edu_free);
	return 0;
}

static int run(struct edu *edu, struct sg_table *table, bool to_bus)
{
	void __iomem *registers = edu->registers;
	struct scatterlist *entry;
	u64 inside = DEVICE_BUFFER;
	unsigned int i;

	for_each_sgtable_dma_sg(table, entry, i) {
		u64 bus = sg_dma_address(entry);

		writeq(to_bus ? inside : bus, registers + REG_SOURCE);
		writeq(to_bus ? bus : inside, registers + REG_DESTINATION);
		writeq(sg_dma_len(entry), registers + REG_COUNT);
		writeq(COMMAND_RUN | (to_bus ? COMMAND_TO_BUS : 0),
		       registers + REG_COMMAND);
		/* No signal ends this wait, as edu cannot abort a transfer. */
		if (await_idle(edu)) {
			stop(edu);
			return -ETIMEDOUT;
		}
		inside += sg_dma_len(entry);
	}
	return 0;
}

static int transfer(struct edu *edu, struct edu_transfer __user *request)
{
	static const struct barlease_sg_limits limits = {
		.max_extents = EDU_MAX_EXTENTS,
		.max_bytes = EDU_MAX_BYTES,
	};
	struct sg_table table;
	u32 direction, count;
	s64 result;

	if (get_user(direction, &request->direction) ||
	    get_user(count, &request->count))
		return -EFAULT;
	if (direction != EDU_TO_DEVICE && direction != EDU_FROM_DEVICE)
		return -EINVAL;
	result = barlease_sg_from_user(&table, &edu->pdev->dev,
				       request->extents, count, &limits);
	if (result < 0)
		return result;
	result = run(edu, &table, direction == EDU_FROM_DEVICE);
	sg_free_table(&table);
	return result;
}

static long edu_ioctl(struct file *file, unsigned int request,
		      unsigned long argument)
{
	struct edu *edu = edu_of(file);
	int error;

	if (request == EDU_GET_ADDRESS_MASK)
		return put_user(edu->mask, (u64 __user *)argument);
	if (request != EDU_TRANSFER)
		return -ENOTTY;
	if (mutex_lock_killable(&edu->lock))
		return -EINTR;
	error = edu->running ? transfer(edu, (void __user *)argument) : -ENODEV;
	mutex_unlock(&edu->lock);
	return error;
}

static const struct file_operations edu_operations = {
	.owner = THIS_MODULE,
	.open = edu_open,
	.release = edu_release,
	.unlocked_ioctl = edu_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
};

static int edu_probe(struct pci_dev *pdev, const struct pci_device_id *id)
{
	struct edu *edu;
	int error;

	if (dma_bits < 28 || dma_bits > 64)
		return dev_err_probe(&pdev->dev, -EINVAL,
				     "dma_bits must be 28 to 64\n");
	/* It maps nothing itself, but the shim picks addresses by this mask. */
	error = dma_set_mask(&pdev->dev, DMA_BIT_MASK(dma_bits));
	if (!error)
		error = pcim_enable_device(pdev);
	if (!error)
		error = pcim_iomap_regions(pdev, BIT(0), KBUILD_MODNAME);
	if (error)
		return error;
	pci_clear_master(pdev);

	edu = kzalloc(sizeof(*edu), GFP_KERNEL);
	if (!edu)
		return -ENOMEM;
	kref_init(&edu->references);
	mutex_init(&edu->lock);
	edu->pdev = pdev;
	edu->registers = pcim_iomap_table(pdev)[0];
	edu->mask = dma_get_mask(&pdev->dev);
	snprintf(edu->name, sizeof(edu->name), "edu-%s", pci_name(pdev));
	edu->misc = (struct miscdevice){
		.minor = MISC_DYNAMIC_MINOR,
		.name = edu->name,
		.fops = &edu_operations,
		.parent = &pdev->dev,
		/* An admin gives it to the tenant that owns the peer. */
		.mode = 0600,
	};
	pci_set_drvdata(pdev, edu);
	error = misc_register(&edu->misc);
	if (error)
		kfree(edu);
	return error;
}

static void edu_remove(struct pci_dev *pdev)
{
	struct edu *edu = pci_get_drvdata(pdev);

	misc_deregister(&edu->misc);
	mutex_lock(&edu->lock);
	stop(edu);
	mutex_unlock(&edu->lock);
	kref_put(&edu->references, edu_free);
}

static const struct pci_device_id edu_ids[] = {
	{ PCI_DEVICE(0x1234, 0x11e8) },
	{},
};
MODULE_DEVICE_TABLE(pci, edu_ids);

static struct pci_driver edu_driver = {
	.name = KBUILD_MODNAME,
	.id_table = edu_ids,
	.probe = edu_probe,
	.remove = edu_remove,
};
module_pci_driver(edu_driver);

MODULE_DESCRIPTION("QEMU's edu, with DMA to bus addresses that its user gives");
MODULE_LICENSE("Dual MIT/GPL");
