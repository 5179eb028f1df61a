// The C++ client, behind the line protocol of tests/python/behaviour_test.py.

#include <barlease/session.h>

#include <array>
#include <iostream>
#include <semaphore>
#include <sstream>

namespace barlease {
namespace {

using Words = std::array<std::string, 7>;

uint64_t Number(const std::string& word) { return word.empty() ? 0 : std::stoull(word); }
Duration Milliseconds(const std::string& word) { return std::chrono::milliseconds(Number(word)); }

Access AccessOf(const std::string& word) {
  if (word == "read") return Access::kRead;
  return word == "write" ? Access::kWrite : Access::kExclusive;
}

class Actor {
 public:
  std::string Act(const Words& words) {
    const std::string& verb = words[0];
    std::string answer;
    if (verb == "connect") {
      session_.emplace(SessionOptions{.socket = words[1], .tenant = words[2]});
    } else if (verb == "create") {
      session_->CreateBuffer(words[1], Number(words[2]), {.device = words[3]});
    } else if (verb == "delete") {
      session_->DeleteBuffer(words[1]);
    } else if (verb == "grant") {
      session_->SetGrant(words[1], words[2], AccessOf(words[3]));
    } else if (verb == "withdraw") {
      session_->SetGrant(words[1], words[2], std::nullopt);
    } else if (verb == "acquire" || verb == "take-over") {
      lease_ = Acquire(words);
      answer = std::to_string(lease_->info().id);
    } else if (verb == "revoke") {
      session_->Revoke(Number(words[1]), Milliseconds(words[2]));
    } else if (verb == "leases") {
      for (const LeaseInfo& info : session_->Leases()) {
        answer += std::to_string(info.id) + ":" + Name(info.access) + ":" + Name(info.state) + " ";
      }
    } else {
      answer = ActOnLease(words);
    }
    return answer;
  }

 private:
  Lease Acquire(const Words& words) {
    LeaseSpec spec{.buffer = words[1],
                   .offset = Number(words[2]),
                   .length = Number(words[3]),
                   .access = AccessOf(words[4]),
                   .take_over = words[0] == "take-over"};
    if (!words[6].empty()) spec.time_to_live = Milliseconds(words[6]);
    spec.on_lost = [this](const LeaseInfo& info) {
      how_lost_ = Name(info.state) + " " + Name(info.end_cause);
      lost_.release();
    };
    return session_->Acquire(spec, Milliseconds(words[5]));
  }

  std::string ActOnLease(const Words& words) {
    const std::string& verb = words[0];
    std::string answer;
    if (verb == "write") {
      lease_->window().Write(Number(words[1]), words[2].data(), words[2].size());
    } else if (verb == "read") {
      answer.resize(Number(words[2]));
      lease_->window().Read(Number(words[1]), answer.data(), answer.size());
    } else if (verb == "check") {
      lease_->CheckActive();
    } else if (verb == "address") {
      const Extent extent = lease_->PhysicalExtents().front();
      answer = std::to_string(static_cast<uint64_t>(extent.address)) + " " +
               std::to_string(extent.length);
    } else if (verb == "release") {
      answer = Name(lease_->Release());
    } else if (verb == "abandon") {
      lease_.reset();
    } else if (verb == "await-loss") {
      lost_.acquire();
      answer = how_lost_;
    } else {
      std::abort();
    }
    return answer;
  }

  std::counting_semaphore<> lost_{0};
  std::string how_lost_;
  std::optional<Session> session_;
  std::optional<Lease> lease_;
};

template <class Kind>
bool Is(const Error& error) {
  return dynamic_cast<const Kind*>(&error) != nullptr;
}

const char* KindOf(const Error& error) {
  if (Is<ConflictError>(error)) return "conflict";
  if (Is<QuotaError>(error)) return "quota";
  if (Is<AccessDeniedError>(error)) return "access_denied";
  if (Is<NotFoundError>(error)) return "not_found";
  if (Is<InvalidArgumentError>(error)) return "invalid_argument";
  if (Is<UnsupportedError>(error)) return "unsupported";
  if (Is<LeaseLostError>(error)) return "lease_lost";
  return Is<UnavailableError>(error) ? "unavailable" : "system";
}

}  // namespace
}  // namespace barlease

int main() {
  barlease::Actor actor;
  for (std::string line; std::getline(std::cin, line);) {
    barlease::Words words;
    std::istringstream stream(line);
    for (std::string& word : words) stream >> word;
    try {
      std::cout << "ok " + actor.Act(words) << std::endl;
    } catch (const barlease::Error& error) {
      std::cout << barlease::KindOf(error) << " " << error.reason() << " " << error.what()
                << std::endl;
    }
  }
}
