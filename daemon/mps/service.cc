#include "daemon/mps/service.h"

#include <absl/strings/str_replace.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <filesystem>

#include "daemon/os/log.h"
#include "daemon/os/system_error.h"

namespace barlease::mps {
namespace {

using core::Error;

constexpr const char* kControl = "nvidia-cuda-mps-control";
// Our locks are a process's own, so MPS does not inherit them.
constexpr struct flock kWholeFile = {.l_type = F_WRLCK, .l_whence = SEEK_SET};

std::string FolderOf(const std::string& socket, const std::string& pci_address) {
  std::error_code ignored;
  return std::filesystem::absolute(socket, ignored).string() + ".mps/" +
         absl::StrReplaceAll(pci_address, {{":", "-"}});
}

// Runs the control program to its end, with `input` to read.
absl::Status Control(std::vector<const char*> arguments, const std::string& input) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return os::SystemError("create a pipe");
  const UniqueFd readable(ends[0]);
  if (const UniqueFd writable(ends[1]); write(writable.get(), input.data(), input.size()) < 0) {
    return os::SystemError("write to a pipe");
  }
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, readable.get(), STDIN_FILENO);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t none;
  sigemptyset(&none);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
  arguments.insert(arguments.begin(), kControl);
  arguments.push_back(nullptr);
  pid_t pid = 0;
  const int error = posix_spawnp(&pid, kControl, &actions, &attributes,
                                 const_cast<char**>(arguments.data()), environ);
  posix_spawn_file_actions_destroy(&actions);
  posix_spawnattr_destroy(&attributes);
  if (error != 0) {
    return Error(Reason::kSystemError,
                 "cannot run %s: %s; install it, with the NVIDIA driver's utilities", kControl,
                 ErrnoText(error));
  }
  int status = 0;
  if (TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) == pid && status == 0) return absl::OkStatus();
  return Error(Reason::kSystemError, "%s has failed; see what it printed, and its logs", kControl);
}

// Whether nobody but root and this user can change what is in `folder`, which is no link.
bool IsTrusted(const std::string& folder) {
  struct stat status{};
  return lstat(folder.c_str(), &status) == 0 && S_ISDIR(status.st_mode) &&
         (status.st_uid == 0 || status.st_uid == geteuid()) &&
         (status.st_mode & (S_IWGRP | S_IWOTH)) == 0;
}

// Makes `folder`, from FolderOf, and what is in it.
absl::Status MakeFolders(const std::string& folder) {
  const std::filesystem::path all = std::filesystem::path(folder).parent_path();
  for (const std::string& path : {all.string(), folder, folder + "/pipe", folder + "/log"}) {
    std::error_code error;
    std::filesystem::create_directories(path, error);
    if (error) return os::SystemError("create " + path, error.value());
    // MPS sets the modes of the two inner ones.
    if (path.size() <= folder.size() && !IsTrusted(path)) {
      return Error(Reason::kRightMissing,
                   "%s is a link, or another user can write to it; remove it", path);
    }
  }
  return absl::OkStatus();
}

// A file that is locked before any other user can open it, and so lock it first.
absl::StatusOr<UniqueFd> CreateLocked(const std::string& path) {
  unlink(path.c_str());
  UniqueFd file(open(path.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (!file || fcntl(file.get(), F_SETLK, &kWholeFile) != 0 || fchmod(file.get(), 0644) != 0) {
    return os::SystemError("create and lock " + path);
  }
  return file;
}

// Reaps those that have ended.
bool HasChildren() {
  pid_t ended = 0;
  while ((ended = waitpid(-1, nullptr, WNOHANG)) > 0) {
  }
  return ended == 0;
}

}  // namespace

std::string PipeDirectoryIfRunning(const std::string& socket, const std::string& pci_address) {
  const std::string folder = FolderOf(socket, pci_address);
  if (!IsTrusted(std::filesystem::path(folder).parent_path()) || !IsTrusted(folder)) return "";
  const UniqueFd ready(open((folder + "/ready").c_str(), O_RDONLY | O_CLOEXEC));
  struct flock lock = kWholeFile;
  lock.l_type = F_RDLCK;
  return fcntl(ready.get(), F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK ? folder + "/pipe" : "";
}

bool NeedsMultiUser(const core::Policy& policy, const core::DeviceIdentity& gpu, uint32_t own_uid) {
  // Root is in every policy, but it can run the service itself.
  const auto other = [&](uint32_t uid) { return uid != own_uid && uid != 0; };
  return std::ranges::any_of(policy.tenants, [&](const core::Tenant& tenant) {
    return tenant.MayUse(gpu) && (!tenant.gids.empty() || std::ranges::any_of(tenant.uids, other));
  });
}

absl::Status RunService(const core::Policy& policy, const core::DeviceIdentity& gpu,
                        const std::string& socket) {
  if (!policy.WantsMps(gpu)) {
    return Error(
        Reason::kBadRequest,
        "the config does not choose %s for MPS; add `mps = [\"%s\"]` above its first table",
        gpu.name, gpu.pci_address);
  }
  const bool multi_user = NeedsMultiUser(policy, gpu, geteuid());
  if (multi_user && geteuid() != 0) {
    return Error(Reason::kRightMissing,
                 "other users may use %s, and only root can run MPS for them; run this as root",
                 gpu.name);
  }
  if (gpu.uuid.empty()) {
    return Error(Reason::kDeviceUnavailable,
                 "/proc/driver/nvidia/gpus does not give the UUID of %s; run nvidia-smi once",
                 gpu.name);
  }

  const std::string folder = FolderOf(socket, gpu.pci_address);
  umask(022);
  RETURN_IF_ERROR(MakeFolders(folder));
  const UniqueFd owner(open((folder + "/owner").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
  if (!owner) return os::SystemError("create " + folder + "/owner");
  if (fcntl(owner.get(), F_SETLK, &kWholeFile) != 0) {
    return Error(Reason::kWrongState, "the MPS service of %s runs already; stop that one first",
                 gpu.name);
  }

  // NOLINTBEGIN(concurrency-mt-unsafe): no thread has started.
  setenv("CUDA_VISIBLE_DEVICES", gpu.uuid.c_str(), 1);
  setenv("CUDA_MPS_PIPE_DIRECTORY", (folder + "/pipe").c_str(), 1);
  setenv("CUDA_MPS_LOG_DIRECTORY", (folder + "/log").c_str(), 1);
  // NOLINTEND(concurrency-mt-unsafe)
  sigset_t signals;
  sigemptyset(&signals);
  for (const int number : {SIGTERM, SIGINT, SIGCHLD}) sigaddset(&signals, number);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  // The daemon that it forks becomes our child, so we hear of its end.
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  RETURN_IF_ERROR(
      Control(multi_user ? std::vector{"-d", "-multiuser-server"} : std::vector{"-d"}, ""));
  absl::StatusOr<UniqueFd> ready = CreateLocked(folder + "/ready");
  if (!ready.ok()) {
    Control({}, "quit\n").IgnoreError();
    return ready.status();
  }
  log::Info("MPS serves %s (%s) for %s", gpu.name, gpu.pci_address,
            multi_user ? "all users" : "this user");
  sd_notify(0, "READY=1");

  int received = SIGCHLD;
  while (received == SIGCHLD) {
    if (!HasChildren())
      return Error(Reason::kSystemError, "MPS has ended; see the logs in %s/log", folder);
    sigwait(&signals, &received);
  }
  ready->Reset();
  // It waits for its clients: ending one with work in flight can harm the others.
  return Control({}, "quit\n");
}

}  // namespace barlease::mps
