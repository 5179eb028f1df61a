#include "tests/support/harness.h"

#include <absl/strings/str_cat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>

namespace barlease::testing {
namespace {

std::vector<std::string> PuppetArguments(const PrivateBroker& broker, const std::string& tenant,
                                         std::optional<uid_t> user) {
  std::vector<std::string> argv = {SiblingProgram("barlease-puppet"), broker.socket(), tenant};
  if (user) argv.push_back(std::to_string(*user));
  return argv;
}

}  // namespace

std::string OwnTenant(const std::string& name, const std::string& extra) {
  return absl::StrCat("[tenants.", name, "]\nusers = [", geteuid(), "]\n",
                      extra.find("devices") == std::string::npos ? "devices = ['host']\n" : "",
                      extra, "\n");
}

PrivateBrokerOptions HostOnly() {
  return {.config = OwnTenant("default", "admin = true\nphysical_addresses = true")};
}

PrivateBrokerOptions WithMockGpu() { return {.program = "barlease-mock-gpu-broker"}; }

Lab::Lab(PrivateBrokerOptions options)
    : broker(std::move(options)), own(Connect()), session(own.value()) {}

Lab::~Lab() {
  own.reset();
  const int status = broker.Stop();
  if (status == 0) return;
  const std::string log = broker.Log();
  FAIL_CHECK("the broker exited with "
             << status << ":\n"
             << log.substr(log.size() - std::min<size_t>(log.size(), 12000)));
}

Session Lab::Connect(const std::string& tenant) const {
  return Session({.socket = broker.socket(), .tenant = tenant});
}

std::string Lab::Snapshot() const {
  std::string text;
  for (const BufferInfo& buffer : session.Buffers()) {
    absl::StrAppend(&text, buffer.name, " ", buffer.size_bytes, buffer.deleted ? " deleted" : "");
    for (const auto& [tenant, access] : buffer.grants)
      absl::StrAppend(&text, " ", tenant, "=", Name(access));
    text += "\n";
  }
  for (const LeaseInfo& lease : session.Leases()) {
    absl::StrAppend(&text, lease.id, " ", lease.fencing_number, " ", lease.buffer, " ",
                    lease.offset, "+", lease.length, " ", Name(lease.access), " ",
                    Name(lease.state), " ", lease.pid, " ", lease.awaited_proofs.size(), "\n");
  }
  for (const TenantInfo& tenant : session.Tenants()) {
    for (const Quota& quota : tenant.quotas) {
      if (quota.resource != Resource::kConnections) absl::StrAppend(&text, quota.used, " ");
    }
  }
  return text;
}

std::optional<LeaseInfo> Lab::Find(uint64_t lease_id) const {
  for (const LeaseInfo& lease : session.Leases()) {
    if (lease.id == lease_id) return lease;
  }
  return std::nullopt;
}

bool Lab::BecomesQuarantined(uint64_t lease_id) const {
  return Eventually(
      [&] { return Find(lease_id).value_or(LeaseInfo()).state == LeaseState::kQuarantined; });
}

bool Lab::Ends(uint64_t lease_id) const {
  return Eventually([&] { return !Find(lease_id); });
}

size_t Lab::StoredDescriptors() const {
  return std::ranges::count_if(OpenFiles(broker.KeeperPid()), [&](const std::string& target) {
    return !target.starts_with("socket:") && !target.starts_with("pipe:") &&
           target != "/dev/null" && !(target + "/").starts_with(broker.folder() / "");
  });
}

Puppet::Puppet(const PrivateBroker& broker, const std::string& tenant, std::optional<uid_t> user,
               const ChildOptions& options)
    : ChildProcess(PuppetArguments(broker, tenant, user), options) {}

std::string Puppet::Ask(const std::string& command) {
  Send(command + "\n");
  return ReadLine().value_or("(it has exited)");
}

uint64_t Puppet::AskNumber(const std::string& command) {
  const std::string answer = Ask(command);
  INFO(command << " -> " << answer);
  REQUIRE(answer.starts_with("ok "));
  return std::stoull(answer.substr(3));
}

Output Run(std::vector<std::string> argv, const std::string& input) {
  if (!argv.front().starts_with('/')) argv.front() = SiblingProgram(argv.front());
  ChildProcess child(argv, {.error_fd = STDOUT_FILENO});
  child.Send(input);
  child.CloseInput();
  std::string text = child.ReadToEnd();
  return {child.Wait(), std::move(text)};
}

std::vector<std::string> OpenFiles(pid_t pid) {
  std::vector<std::string> targets;
  for (const auto& entry :
       std::filesystem::directory_iterator(absl::StrCat("/proc/", pid, "/fd"))) {
    std::error_code closed;
    const std::string target = std::filesystem::read_symlink(entry, closed);
    if (!closed) targets.push_back(target);
  }
  return targets;
}

std::vector<pid_t> ChildrenOf(pid_t pid) {
  std::vector<pid_t> children;
  for (const auto& entry : std::filesystem::directory_iterator("/proc")) {
    std::ifstream status(entry.path() / "status");
    for (std::string line; std::getline(status, line);) {
      if (line == absl::StrCat("PPid:\t", pid))
        children.push_back(std::stoi(entry.path().filename()));
    }
  }
  return children;
}

std::string ReadText(const Window& window, size_t length) {
  std::string text(length, '\0');
  window.Read(0, text.data(), length);
  return text;
}

void RequireRoot() {
  if (geteuid() != 0) Skip("it needs root, to run clients as other users");
}

}  // namespace barlease::testing
