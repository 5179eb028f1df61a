#include "clients/python/native/pages.h"

#include <pthread.h>

#include <csetjmp>

#include "clients/cpp/data_path/fail.h"
#include "clients/cpp/data_path/fork.h"
#include "clients/python/native/python.h"
#include "common/posix/unix_socket.h"

namespace barlease::python {
namespace {

constexpr int kReadWrite = PROT_READ | PROT_WRITE;

// Those that were explained last come last. ForkMutex guards the list and each one's causes.
std::list<Pages*>& all_pages = *new std::list<Pages*>;
// Every page of a mapping of it gives SIGBUS.
int empty_file = -1;
// The handler that ours has displaced. It gets the signals that are not about a lease.
struct sigaction displaced;

// The work that this thread is doing in RunGuarded.
struct Guard {
  std::array<const Pages*, 2> pages;
  const Pages* volatile faulted;
  sigjmp_buf way_out;
};
thread_local Guard* volatile guard = nullptr;

void Print(const std::string& text) {
  const std::string line = "barlease: " + text + "\n";
  std::ignore = write(STDERR_FILENO, line.data(), line.size());
}

void PrintPythonStack() {
  // Another library's thread has no Python stack, and its caller may hold the GIL for good.
  if (PyGILState_GetThisThreadState() == nullptr) return;
  const nb::gil_scoped_acquire gil;
  PyObject* traceback = PyImport_ImportModule("traceback");
  if (traceback != nullptr) PyObject_CallMethod(traceback, "print_stack", nullptr);
}

}  // namespace

void Pages::WatchForks() {
  pthread_atfork(nullptr, nullptr, [] {
    for (Pages* pages : all_pages) pages->TrapInChild();
  });
}

Pages::Pages(int fd, uint64_t offset, size_t length, bool writable, const std::string& name,
             size_t alignment) {
  const std::lock_guard no_fork(internal::ForkMutex());
  if (empty_file < 0) empty_file = memfd_create("barlease-lease-has-ended", MFD_CLOEXEC);
  if (empty_file >= 0) mapping_ = Mapping(fd, offset, length, writable, alignment);
  if (!mapping_) internal::FailToMap(name, length);
  entry_ = all_pages.insert(all_pages.end(), this);
}

Pages::~Pages() {
  const std::lock_guard no_fork(internal::ForkMutex());
  all_pages.erase(entry_);
}

void Pages::ExplainFaults(const std::string& cause) {
  const std::lock_guard no_fork(internal::ForkMutex());
  cause_ = cause;
  all_pages.splice(all_pages.end(), all_pages, entry_);
  InstallHandler();
}

void Pages::ExplainFaultsInChild(const std::string& cause) {
  const std::lock_guard no_fork(internal::ForkMutex());
  cause_in_child_ = cause;
}

void Pages::ReplaceWithTrap() {
  const std::lock_guard no_fork(internal::ForkMutex());
  if (!MapTrap(MAP_FIXED)) {
    internal::Fail(Reason::kSystemError, "cannot unmap a window: {}; see vm.max_map_count",
                   ErrnoText(errno));
  }
  live_ = false;
}

bool Pages::ReplaceWithCopy(const std::function<bool(std::byte*)>& fill) {
  const size_t size = mapping_.size();
  void* copy = mmap(nullptr, size, kReadWrite, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (copy == MAP_FAILED) return false;
  const bool filled = fill(static_cast<std::byte*>(copy));
  const std::lock_guard no_fork(internal::ForkMutex());
  if (filled && mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, data()) != MAP_FAILED) {
    live_ = false;
    return true;
  }
  const int cause = filled ? errno : EFAULT;
  munmap(copy, size);
  errno = cause;
  return false;
}

const Pages* Pages::RunGuarded(const Pages& first, const Pages& second,
                               const std::function<void()>& work) {
  struct Entered : Guard {
    ~Entered() { *current = nullptr; }
    // In a shared library, each use of a thread's variable by its name is a call.
    Guard* volatile* volatile current = &guard;
  } here;
  here.pages = {&first, &second};
  here.faulted = nullptr;
  if (sigsetjmp(here.way_out, 0) == 0) {
    *here.current = &here;
    // These fences keep the compiler from moving a load or a store out of the guard.
    std::atomic_signal_fence(std::memory_order_seq_cst);
    work();
    std::atomic_signal_fence(std::memory_order_seq_cst);
  }
  return here.faulted;
}

void Pages::InstallHandler() {
  struct sigaction ours = {};
  struct sigaction before = {};
  ours.sa_sigaction = OnBusError;
  ours.sa_flags = SA_SIGINFO;
  sigaction(SIGBUS, &ours, &before);
  if (before.sa_sigaction != OnBusError) displaced = before;
}

void Pages::OnBusError(int /*number*/, siginfo_t* about, void* context) {
  if (Guard* const entered = guard) {
    // faulthandler puts this handler back and raises the signal again, with no address. On return
    // the same instruction faults once more, and then the address is known.
    if (about->si_code == SI_TKILL) return;
    for (const Pages* pages : entered->pages) {
      if (about->si_code <= 0 || !pages->Contains(about->si_addr)) continue;
      entered->faulted = pages;
      // The mask is put back here, since saving it would cost each copy a system call.
      pthread_sigmask(SIG_SETMASK, &static_cast<ucontext_t*>(context)->uc_sigmask, nullptr);
      siglongjmp(entered->way_out, 1);
    }
  }
  // The displaced handler gets only one signal, since it may have displaced this one in its turn.
  struct sigaction following = std::exchange(displaced, {});
  if (Report(*about)) following = {};
  sigaction(SIGBUS, &following, nullptr);
  // A fault comes again by itself, and a signal that was sent does not.
  if (about->si_code <= 0) std::ignore = raise(SIGBUS);
}

bool Pages::Report(const siginfo_t& about) {
  std::string cause;
  {
    // This thread may hold the lock itself, and the process is about to end.
    const std::unique_lock if_free(internal::ForkMutex(), std::try_to_lock);
    for (const Pages* pages : all_pages) {
      const bool suspect =
          about.si_code > 0 ? pages->Contains(about.si_addr) : about.si_code == SI_TKILL;
      if (suspect && !pages->cause_.empty()) cause = pages->cause_;
    }
  }
  if (cause.empty()) return false;
  if (about.si_code <= 0) {
    Print("this bus error may be from an array, as " + cause);
    return false;
  }
  PrintPythonStack();
  Print("an array was touched, but " + cause);
  return true;
}

bool Pages::Contains(const void* address) const {
  return mapping_ && reinterpret_cast<uintptr_t>(address) - reinterpret_cast<uintptr_t>(data()) <
                         mapping_.size();
}

bool Pages::MapTrap(int placement) {
  return mmap(data(), mapping_.size(), kReadWrite, MAP_SHARED | placement, empty_file, 0) == data();
}

void Pages::TrapInChild() {
  if (!std::exchange(live_, false)) return;
  const bool trapped = MapTrap(MAP_FIXED_NOREPLACE);
  if (!trapped) mapping_.Forget();
  if (cause_in_child_.empty()) return;
  cause_ = cause_in_child_;
  trapped ? InstallHandler() : Print("other memory has taken an array's addresses, as " + cause_);
}

}  // namespace barlease::python
