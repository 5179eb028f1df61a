#include "daemon/config/config.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>
#include <fnmatch.h>
#include <grp.h>
#include <pwd.h>

#include <algorithm>
#include <map>

#include "common/text/text.h"
#include "daemon/config/reader.h"
#include "daemon/core/element_type.h"
#include "daemon/core/limits.h"
#include "daemon/os/files.h"

namespace barlease::config {
namespace {

constexpr const char* kDefaultTenant = "default";

// `form` is a shell pattern in which x is a hex digit.
bool HasForm(const std::string& input, const std::string& form) {
  const std::string pattern = absl::StrReplaceAll(form, {{"x", "[[:xdigit:]]"}});
  return input.find('\0') == std::string::npos &&
         fnmatch(pattern.c_str(), input.c_str(), FNM_CASEFOLD | FNM_EXTMATCH) == 0;
}

absl::Status ReadDevice(const Value& value, std::string& out) {
  RETURN_IF_ERROR(value.Read(out));
  if (const std::optional<core::BarName> bar = core::BarName::Parse(out)) {
    out = bar->Full();
    return absl::OkStatus();
  }
  if (out == "host" || out == "dma_buf" ||
      (out.starts_with("cuda:") && HasForm(out, "cuda:+([0-9])")) || text::ParsePciAddress(out) ||
      HasForm(out, "GPU-xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx")) {
    return absl::OkStatus();
  }
  return value.Error(absl::StrCat(
      "has ", text::Quote(out),
      ", which is no device; write \"host\", a GPU's PCI address or UUID as "
      "`nvidia-smi -q` shows them, a BAR like \"pci:0000:3b:00.0/2\", or \"dma_buf\""));
}

bool IsGpu(const std::string& selector) {
  return selector != "host" && !selector.starts_with("pci:");
}

// Reads a list of names or numbers. `find` is getpwnam_r or getgrnam_r.
template <class Record, class Find>
absl::Status ReadIds(const Value& list, Find find, uint32_t Record::* id,
                     std::vector<uint32_t>& out) {
  return list.ForEachItem([&](const Value& item) {
    const std::string name = item.node.value_or(std::string());
    std::vector<char> room(size_t{1} << 20);
    Record record{};
    Record* found = nullptr;
    int64_t number = item.node.is_integer() ? item.node.value_or(int64_t{-1}) : -1;
    if (!name.empty() && name.find('\0') == std::string::npos) {
      find(name.c_str(), &record, room.data(), room.size(), &found);
      if (found != nullptr) {
        number = record.*id;
      } else if (!absl::SimpleAtoi(name, &number)) {
        return item.Error(absl::StrCat("has ", text::Quote(name),
                                       ", which this host does not know; check the name, or "
                                       "give its number"));
      }
    }
    if (number < 0 || number >= UINT32_MAX) {
      return item.Error("must hold names, or numbers from 0 to 4294967294");
    }
    out.push_back(static_cast<uint32_t>(number));
    return absl::OkStatus();
  });
}

// Gives an error of the core the value's line.
absl::Status Placed(const Value& value, const absl::Status& status) {
  return status.ok() ? status : ErrorAt(value.node.source(), std::string(status.message()));
}

absl::Status CheckKeyIsName(const char* what, const Value& entry) {
  return Placed(entry, core::CheckName(what, entry.key));
}

absl::Status ReadUpTo(const Value& value, uint32_t least, uint32_t most, uint32_t& out) {
  uint64_t count = 0;
  RETURN_IF_ERROR(value.ReadCount(count));
  out = static_cast<uint32_t>(count);
  if (count >= least && count <= most) return absl::OkStatus();
  return value.Error(absl::StrFormat("must be from %d to %d", least, most));
}

constexpr const char* kRootHint = ", and a tenant's keys go below its [tenants.NAME] line";

class PolicyReader {
 public:
  absl::StatusOr<core::Policy> Read(const toml::table& root) {
    if (const toml::table* tenants = root["tenants"].as_table()) {
      for (const auto& entry : *tenants) {
        tenant_lines_.emplace(entry.first.str(), entry.first.source().begin.line);
      }
    }
    RETURN_IF_ERROR((Value{"", root}.ReadTable(
        {
            {"grace_period", [&](const Value& v) { return v.ReadDuration(policy_.grace_period); }},
            {"mps",
             [&](const Value& v) {
               return v.ForEachItem([&](const Value& item) {
                 std::string& gpu = policy_.mps.emplace_back();
                 RETURN_IF_ERROR(ReadDevice(item, gpu));
                 return IsGpu(gpu) ? absl::OkStatus()
                                   : item.Error("has \"" + gpu +
                                                "\", which is no GPU; only GPUs have MPS");
               });
             }},
            {"tenants",
             [&](const Value& v) {
               return v.ForEachEntry([&](const Value& entry) { return ReadTenant(entry); });
             }},
        },
        kRootHint)));
    return policy_;
  }

 private:
  absl::Status ReadTenant(const Value& entry) {
    RETURN_IF_ERROR(CheckKeyIsName("tenant", entry));
    core::Tenant tenant{.name = entry.key};
    const auto misplaced = [](const Value& v) {
      return v.KeyError("is no tenant's key; move it above the first [table]");
    };
    RETURN_IF_ERROR(entry.ReadTable({
        {"users",
         [&](const Value& v) { return ReadIds(v, getpwnam_r, &passwd::pw_uid, tenant.uids); }},
        {"groups",
         [&](const Value& v) { return ReadIds(v, getgrnam_r, &group::gr_gid, tenant.gids); }},
        {"devices",
         [&](const Value& v) {
           auto& devices = tenant.devices.emplace();
           return v.ForEachItem(
               [&](const Value& item) { return ReadDevice(item, devices.emplace_back()); });
         }},
        {"memory_quota", [&](const Value& v) { return v.ReadSize(tenant.memory_quota); }},
        {"aperture_quota", [&](const Value& v) { return v.ReadSize(tenant.aperture_quota); }},
        {"max_leases", [&](const Value& v) { return v.ReadCount(tenant.max_leases); }},
        {"max_connections", [&](const Value& v) { return v.ReadCount(tenant.max_connections); }},
        {"physical_addresses", [&](const Value& v) { return v.Read(tenant.physical_addresses); }},
        {"clear_bus_master", [&](const Value& v) { return v.Read(tenant.clear_bus_master); }},
        {"grace_period", misplaced},
        {"mps", misplaced},
        {"admin", [&](const Value& v) { return v.Read(tenant.admin); }},
        {"peers",
         [&](const Value& v) {
           return v.ForEachItem([&](const Value& item) { return ReadPeer(item, tenant); });
         }},
        {"buffers",
         [&](const Value& v) {
           return v.ForEachEntry([&](const Value& buffer) { return ReadBuffer(buffer, tenant); });
         }},
        {"streams",
         [&](const Value& v) {
           return v.ForEachEntry([&](const Value& stream) { return ReadStream(stream, tenant); });
         }},
    }));
    if (tenant.uids.empty() && tenant.gids.empty()) {
      return entry.Error("has no members; give it `users` or `groups`" +
                         SimilarTenant(entry.key, entry.key));
    }
    RETURN_IF_ERROR(CheckOwnBuffers(entry, tenant));
    policy_.tenants.push_back(std::move(tenant));
    return absl::OkStatus();
  }

  // Checks only what the file shows, since the host decides which GPU a selector means.
  absl::Status CheckOwnBuffers(const Value& entry, const core::Tenant& tenant) const {
    std::map<std::string, uint64_t> totals;
    for (const core::DeclaredBuffer& buffer : policy_.buffers) {
      if (buffer.name.tenant != tenant.name) continue;
      const auto same_kind = [&](const std::string& device) {
        return buffer.device.empty() || device == buffer.device ||
               (IsGpu(device) && IsGpu(buffer.device));
      };
      if (tenant.devices && std::ranges::none_of(*tenant.devices, same_kind)) {
        return entry.Error(absl::StrCat("declares the buffer \"", buffer.name.name,
                                        "\" on a device that its `devices` lack; add that"));
      }
      totals[buffer.device] += buffer.size;
      if (totals[buffer.device] > tenant.memory_quota) {
        return entry.Error(
            absl::StrCat("declares buffers of ", text::FormatSize(totals[buffer.device]),
                         " on one device, more than its `memory_quota`; raise that"));
      }
    }
    return absl::OkStatus();
  }

  absl::Status ReadPeer(const Value& item, core::Tenant& tenant) {
    std::string written;
    RETURN_IF_ERROR(item.Read(written));
    const std::string address = text::ParsePciAddress(written).value_or("");
    if (address.empty()) {
      return item.Error(absl::StrCat("has ", text::Quote(written),
                                     ", which is no PCI address; write it like 0000:3b:00.0"));
    }
    const auto [owner, fresh] = peer_owners_.emplace(address, tenant.name);
    if (!fresh) {
      return item.Error(absl::StrCat("has ", address, ", which tenant ", owner->second,
                                     " has already; a peer has one owner"));
    }
    tenant.peers.push_back(address);
    return absl::OkStatus();
  }

  absl::Status ReadBuffer(const Value& entry, const core::Tenant& owner) {
    RETURN_IF_ERROR(CheckKeyIsName("buffer", entry));
    core::DeclaredBuffer buffer{.name = {owner.name, entry.key}};
    RETURN_IF_ERROR(entry.ReadTable({
        {"size", [&](const Value& v) { return v.ReadSize(buffer.size); }},
        {"device", [&](const Value& v) { return ReadDevice(v, buffer.device); }},
        {"grants",
         [&](const Value& v) {
           return v.ForEachEntry([&](const Value& grant) { return ReadGrant(grant, buffer); });
         }},
    }));
    if (buffer.size == 0 || buffer.size > core::limits::kBufferBytes) {
      return entry.Error("needs a `size` of 1 byte to 1 EiB");
    }
    return Declare(entry, std::move(buffer));
  }

  absl::Status ReadStream(const Value& entry, const core::Tenant& owner) {
    RETURN_IF_ERROR(CheckKeyIsName("stream", entry));
    core::DeclaredBuffer buffer{.name = {owner.name, entry.key},
                                .stream = core::CheckedDescription()};
    StreamDescription asked;
    RETURN_IF_ERROR(entry.ReadTable(
        {
            {"element_type",
             [&](const Value& v) {
               RETURN_IF_ERROR(v.Read(asked.element_type));
               return Placed(v, core::ParseElementType(asked.element_type).status());
             }},
            {"shape",
             [&](const Value& v) {
               return v.ForEachItem(
                   [&](const Value& size) { return size.ReadCount(asked.shape.emplace_back()); });
             }},
            {"variable_length", [&](const Value& v) { return v.Read(asked.variable_length); }},
            {"slots",
             [&](const Value& v) { return ReadUpTo(v, 1, core::limits::kSlots, asked.slots); }},
            {"meta_bytes",
             [&](const Value& v) {
               return ReadUpTo(v, 0, core::limits::kMetaBytes, asked.meta_bytes.emplace());
             }},
            {"layout",
             [&](const Value& v) {
               asked.layout = ValueNamed<StreamLayout>(v.node.value_or(std::string()));
               return asked.layout != StreamLayout{} ? absl::OkStatus()
                                                     : v.Error(R"(must be "slots" or "tagged")");
             }},
            {"attributes",
             [&](const Value& v) {
               return v.ForEachEntry(
                   [&](const Value& one) { return one.Read(asked.attributes[one.key]); });
             }},
            {"device", [&](const Value& v) { return ReadDevice(v, buffer.device); }},
            {"grants",
             [&](const Value& v) {
               return v.ForEachEntry([&](const Value& grant) { return ReadGrant(grant, buffer); });
             }},
        },
        entry.node.as_table() != nullptr && entry.node.as_table()->contains("dtype")
            ? "; a dtype is called `element_type` here"
            : ""));
    if (asked.element_type.empty()) return entry.Error(R"(needs an `element_type`, like "uint16")");
    const absl::StatusOr<core::CheckedDescription> checked = core::CheckDescription(asked);
    RETURN_IF_ERROR(Placed(entry, checked.status()));
    buffer.stream = *checked;
    buffer.size = checked->geometry().size_bytes();
    return Declare(entry, std::move(buffer));
  }

  absl::Status Declare(const Value& entry, core::DeclaredBuffer buffer) {
    if (policy_.Declared(buffer.name) != nullptr)
      return entry.Error("is both a buffer and a stream; give one of them another name");
    policy_.buffers.push_back(std::move(buffer));
    return absl::OkStatus();
  }

  absl::Status ReadGrant(const Value& grant, core::DeclaredBuffer& buffer) const {
    if (!tenant_lines_.contains(grant.key) || grant.key == buffer.name.tenant) {
      return grant.Error("is no other tenant of this file; check the name" +
                         SimilarTenant(grant.key, buffer.name.tenant));
    }
    const std::string access = grant.node.value_or(std::string());
    const bool lossless = buffer.stream && access == "lossless";
    if (access != "read" && access != "write" && !lossless) {
      return grant.Error(buffer.stream ? R"(must be "read", "lossless" or "write")"
                                       : R"(must be "read" or "write")");
    }
    buffer.grants[grant.key] = {access == "write" ? Access::kWrite : Access::kRead, lossless};
    return absl::OkStatus();
  }

  // Any name is good for a tenant, so where two differ the misspelt one may be on either line. This
  // ends an error with the line of the tenant, other than `except`, that is spelt most like `name`.
  std::string SimilarTenant(const std::string& name, const std::string& except) const {
    std::vector<std::string> others;
    for (const auto& [other, line] : tenant_lines_) {
      if (other != except) others.push_back(other);
    }
    if (others.empty()) return "";
    const std::string& nearest = Nearest(name, others);
    return absl::StrCat(" (the nearest tenant's name is ", text::Quote(nearest), ", on line ",
                        tenant_lines_.at(nearest), ")");
  }

  core::Policy policy_;
  std::map<std::string, uint32_t> tenant_lines_;
  std::map<std::string, std::string> peer_owners_;
};

// Root can always get in, as an admin. That opens no GPU which the file leaves out.
void AddDefaultTenant(core::Policy& policy, uint32_t own_uid) {
  if (policy.Find(kDefaultTenant) != nullptr) return;
  core::Tenant tenant{
      .name = kDefaultTenant, .uids = {0}, .physical_addresses = true, .admin = true};
  if (policy.tenants.empty()) {
    if (own_uid != 0) tenant.uids.push_back(own_uid);
  } else {
    std::vector<std::string> devices = {"host"};
    bool all = false;
    for (const core::Tenant& other : policy.tenants) {
      all |= !other.devices;
      if (other.devices)
        devices.insert(devices.end(), other.devices->begin(), other.devices->end());
    }
    if (!all) tenant.devices = std::move(devices);
  }
  policy.tenants.push_back(std::move(tenant));
}

}  // namespace

core::Policy DefaultPolicy(uint32_t own_uid) {
  core::Policy policy;
  AddDefaultTenant(policy, own_uid);
  return policy;
}

absl::StatusOr<core::Policy> ParsePolicy(const std::string& contents, const std::string& name,
                                         uint32_t own_uid) {
  // TOML itself allows only some of the line endings that editors write.
  const std::string text = absl::StrReplaceAll(
      contents, {{"\xef\xbb\xbf", ""}, {"\r\r\n", "\n"}, {"\r\n", "\n"}, {"\r", "\n"}});
  // An empty file is most likely a save that failed, and taking it would turn every tenant out.
  if (absl::StripAsciiWhitespace(text).empty()) {
    return core::Error(Reason::kBadRequest,
                       "%s is empty; write the tenants into it, or a comment to have none", name);
  }
  absl::StatusOr<core::Policy> policy;
  try {
    policy = PolicyReader().Read(toml::parse(text));
  } catch (const toml::parse_error& error) {
    const std::string cause(error.description());
    policy =
        ErrorAt(error.source(), absl::StrContains(cause, "utf-8") || absl::StrContains(text, '\0')
                                    ? absl::StrFormat("the text near column %d is not UTF-8; save "
                                                      "the file as UTF-8, or convert it with iconv",
                                                      error.source().begin.column)
                                    : "this is not TOML: " + cause);
  }
  if (!policy.ok()) {
    return core::Error(Reason::kBadRequest, "%s:%s", name, policy.status().message());
  }
  AddDefaultTenant(*policy, own_uid);
  return policy;
}

absl::StatusOr<core::Policy> LoadPolicy(const std::string& path, uint32_t own_uid) {
  ASSIGN_OR_RETURN(const std::string contents, os::ReadFile(path));
  return ParsePolicy(contents, path, own_uid);
}

}  // namespace barlease::config
