#pragma once

#include <linux/kcmp.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace barlease {

// Whether two descriptors of this process are one open file. Two that differ count as two files
// under a kernel that will not tell.
inline bool SameFile(int one, int other) {
  return one == other || syscall(SYS_kcmp, getpid(), getpid(), KCMP_FILE, one, other) == 0;
}

}  // namespace barlease
