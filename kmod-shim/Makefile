# SPDX-License-Identifier: MIT OR GPL-2.0
KDIR ?= /lib/modules/$(shell uname -r)/build

# A relative one is meant from where make was typed.
kernel := $(if $(filter /%,$(KDIR)),$(KDIR),$(PWD)/$(KDIR))

modules modules_install clean:
	$(MAKE) -C $(kernel) M=$(CURDIR) $@

.PHONY: modules modules_install clean
