/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/*
 * Locks, outermost first:
 *
 *   the peer's device lock	keeps its driver, and so its IOMMU domain
 *   window->lock		attaching and revoking
 *   table_lock, spent_lock	never held together
 *
 * A holder's page fault takes none of them, so no holder can delay a revoke by
 * stalling in one.
 */
#ifndef BARLEASE_INTERNAL_H
#define BARLEASE_INTERNAL_H

#include <linux/fs.h>
#include <linux/kref.h>
#include <linux/mutex.h>
#include <linux/pci.h>
#include <linux/rbtree.h>

#include "barlease_shim.h"
#include "probed.h"

struct frames {
	/* These two do not change, and outlast frames_release(). */
	unsigned long *pfns;
	unsigned long count;
	/* The mapped file, which owns a BAR's range. NULL for RAM. */
	struct file *source;
	/* How many frames are pinned (RAM) or kept write-combined (a BAR). */
	unsigned long held;
	/* The BAR's device. Only ever compared, so it holds no reference. */
	const struct pci_dev *provider;
	bool write_combined;
};

struct attachment;

struct window {
	struct kref ref;
	struct rb_node node;
	struct barlease_key key;
	u32 note;
	/* BARLEASE_*. Written under the lock, and read without it. */
	u32 flags;
	/* Set as a revoke begins. No page is mapped after that. */
	bool closing;
	struct mutex lock;
	struct frames frames;
	struct attachment *attachment;
	/* Has every mapping of its descriptor. NULL for a peer's window. */
	struct inode *inode;
};

/* frames.c */
int frames_take(struct frames *frames, unsigned long address,
		unsigned long count, u32 flags);
int frames_find_bar(struct frames *frames);
unsigned long frames_run(const struct frames *frames, unsigned long first);
void frames_release(struct frames *frames, bool dirty);
void frames_unmap_sysfs(const struct frames *frames, struct pci_dev *provider);
bool driver_may_use_bars(const struct pci_dev *device);

/* window.c */
struct window *window_create(const struct barlease_create *request);
int window_list(struct window *window);
struct window *window_find(const struct barlease_key *key, bool or_later);
struct window *window_next(struct window *window);
void window_put(struct window *window);
int window_revoke(struct window *window);
int window_destroy(struct window *window);
void window_refuse_bars(bool refuse);

/* The body has a reference to @window, and must not leave the loop. */
#define for_each_window(window)                                                \
	for (window = window_find(&(struct barlease_key){}, true); window;     \
	     window = window_next(window))

/* events.c */
int events_start(void);
void events_stop(void);

/* descriptor.c */
struct file *descriptor_create(struct window *window);

/* peer.c. Those that take a window need its lock, but for peer_attach(). */
int peer_attach(struct window *window, struct pci_dev *peer, u64 *bus_address);
bool peer_is(const struct window *window, const struct pci_dev *peer);
int peer_cut(struct window *window);
void peer_detach(struct window *window);
void peer_free_spent(const struct pci_dev *peer);

#endif
