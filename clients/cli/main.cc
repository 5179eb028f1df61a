// The barlease command's grammar. The manual and the shells' completions are made from it, and read
// the options' type names; see complete.h.

#include <absl/strings/numbers.h>
#include <absl/strings/str_format.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>

#include "clients/cli/briefly.h"
#include "clients/cli/commands.h"
#include "clients/cli/complete.h"
#include "clients/cli/json.h"
#include "common/cli/flags.h"
#include "common/cli/manual.h"

namespace barlease::cli {
namespace {

using flags::AddCount;
using flags::AddDuration;
using flags::AddSize;

std::string NormalisePciAddress(const std::string& input) {
  if (const auto address = text::ParsePciAddress(input)) return *address;
  throw CLI::ValidationError(text::Quote(input) + " is no PCI address; write it like 0000:3b:00.0");
}

class Grammar {
 public:
  Grammar() {
    app_.set_version_flag("--version", BARLEASE_VERSION);
    app_.require_subcommand(0, 1);
    AddCommonOptions(&app_);
    Command(&app_, "devices", "List the devices", ListDevices);
    AddStreamCommands(Group("stream", "List, follow, record, replay and delete streams"));
    AddBufferCommands(Group("buffer", "Create, list, share and delete buffers"));
    AddLeaseCommands(Group("lease", "List, hold and revoke leases"));
    AddDataCommands();
    AddAdminCommands();
    Command(&app_, "watch", "Print changes of leases and devices as they happen", Watch);
    AddTop();
    AddSurveyOptions(Command(&app_, "topology", "Show the PCI tree between each peer and each GPU",
                             ShowTopology));
    AddSurveyOptions(
        Command(&app_, "doctor", "Check this host, and say how to mend what is wrong", Doctor));
    AddSelftest();
  }

  int Run(int argc, char** argv) {
    if (manual::PrintIfAsked(app_, argc, argv)) return 0;
    if (argc > 1 && argv[1] == kCompleteWord) Complete(app_, {argv + 2, argv + argc});
    if (const std::optional<int> status = flags::Parse(app_, argc, argv)) return *status;
    if (command_ == nullptr) {
      absl::FPrintF(stderr, "%s", app_.help());
      return 2;
    }
    try {
      const int status = command_(arguments_);
      FlushOutput();
      return status;
    } catch (const Error& error) {
      if (arguments_.json) {
        Print({{"error",
                {{"code", error.code()}, {"reason", error.reason()}, {"message", error.what()}}}},
              stderr);
      } else {
        absl::FPrintF(stderr, "barlease: %s\n", error.what());
      }
      if (dynamic_cast<const BrokerIsSilent*>(&error) != nullptr) std::_Exit(1);
    }
    return 1;
  }

 private:
  void AddCommonOptions(CLI::App* app) {
    app->add_option(
           "--socket", arguments_.session.socket,
           "The broker's socket (else $BARLEASE_SOCKET, else " + std::string(kDefaultSocket) + ")")
        ->type_name("PATH");
    app->add_option("--tenant", arguments_.session.tenant, "The tenant to act as")
        ->type_name("TENANT");
    app->add_flag_callback("--json", [this] { arguments_.json = true; }, "Print JSON");
  }

  CLI::App* Group(const char* name, const char* help) {
    CLI::App* group = app_.add_subcommand(name, help)->require_subcommand(0, 1);
    AddCommonOptions(group);
    return group;
  }

  // Adds a subcommand that opens its own session, if it needs one.
  CLI::App* Command(CLI::App* parent, const char* name, const char* help,
                    const std::function<int(const Arguments&)>& function) {
    CLI::App* command = parent->add_subcommand(name, help);
    AddCommonOptions(command);
    return command->callback([this, function] { command_ = function; });
  }

  CLI::App* Command(CLI::App* parent, const char* name, const char* help,
                    int (*function)(const Session&, const Arguments&)) {
    return Command(parent, name, help, [function](const Arguments& arguments) {
      return function(Session(arguments.session), arguments);
    });
  }

  void AddSurveyOptions(CLI::App* command) {
    SurveyOptions& survey = arguments_.survey;
    command->add_option("--peer", survey.peers, "A DMA device (those bound to VFIO or UIO)")
        ->transform(NormalisePciAddress)
        ->type_name("ADDRESS");
    command->add_option("--device", survey.devices, "A memory device that is no NVIDIA GPU")
        ->transform(NormalisePciAddress)
        ->type_name("ADDRESS");
    command->add_option("--root", survey.root, "Where to find sys/, proc/ and dev/ (/)")
        ->check(CLI::ExistingDirectory.description(""))
        ->type_name("DIR");
  }

  void AddSelftest() {
    CLI::App* command = Command(
        &app_, "selftest", "Have a spare NVMe disk write into a lease, and be cut off", Selftest);
    command->add_option("peer", arguments_.spec.peer, "The disk, which is only asked what it is")
        ->transform(NormalisePciAddress)
        ->type_name("PEER")
        ->required();
    command->add_option("--device", arguments_.device, "Whose memory (the first GPU, else host)")
        ->type_name("DEVICE");
  }

  void AddTop() {
    CLI::App* top =
        Command(&app_, "top",
                "Show who holds what, how fast the loops run, and what is about to run out", Top);
    const auto parse = [](const std::string& input) {
      const std::optional<Duration> time = text::ParseDuration(input);
      return time >= std::chrono::milliseconds(50) && time <= std::chrono::hours(1) ? time
                                                                                    : std::nullopt;
    };
    flags::AddParsed(top, "--interval", arguments_.interval, "The time between readings (1s)",
                     parse, " is no duration from 50ms to 1h; " + std::string(text::kDurationForms))
        ->type_name("TIME");
    top->add_flag("--once", arguments_.once, "Print all of it once, as for a pipe");
  }

  CLI::Option* AddBuffer(CLI::App* command, const char* name = "buffer") {
    return command->add_option(name, arguments_.spec.buffer, "NAME, or TENANT/NAME")
        ->type_name("BUFFER");
  }

  void AddDevice(CLI::App* command) {
    command->add_option("device", arguments_.device, "Its name, or a GPU's PCI address or UUID")
        ->type_name("DEVICE")
        ->required();
  }

  void AddRange(CLI::App* command) {
    AddBuffer(command)->required();
    AddSize(command, "--offset", arguments_.spec.offset, "The first byte (0)");
    AddDuration(command, "--wait", arguments_.wait, "How long to wait if the range is taken");
  }

  void AddGrace(CLI::App* command) {
    AddDuration(command, "--grace", arguments_.grace_period,
                "The holders' time to stop (the config's)");
  }

  CLI::Option* AddStream(CLI::App* command) {
    return AddBuffer(command, "stream")->type_name("STREAM");
  }

  CLI::App* AddReading(CLI::App* command) {
    StreamArguments& stream = arguments_.stream;
    AddStream(command)->required();
    command->add_option("--policy", stream.policy, "What to do if the writer is faster (lossy)")
        ->check(CLI::IsMember({"lossy", "lossless", "latest"}));
    AddCount(command, "--count", stream.count, "Stop after so many frames", uint64_t{1});
    AddDuration(command, "--wait", arguments_.wait,
                "How long to wait for the stream and its writer");
    return command;
  }

  void AddStreamCommands(CLI::App* group) {
    StreamArguments& stream = arguments_.stream;
    Command(group, "list", "List the streams", ListStreams);
    AddStream(Command(group, "info", "Describe a stream and its readers", ShowStream))->required();
    AddReading(Command(group, "tail", "Print a line for each frame", TailStream));

    CLI::App* record = AddReading(
        Command(group, "record", "Save frames in a file that numpy.load opens", RecordStream));
    record->add_option("file", arguments_.file, "Like frames.npy")->type_name("FILE")->required();
    record->add_flag("--force", stream.force, "Overwrite the file if it exists");
    record->add_flag("--dma", stream.dma, "Read from a GPU by DMA, which needs CUDA");

    CLI::App* replay =
        Command(group, "replay", "Write a recording's frames into a stream", ReplayStream);
    replay->add_option("file", arguments_.file, "From `barlease stream record`")
        ->type_name("FILE")
        ->required();
    AddStream(replay)->description("NAME, or TENANT/NAME (the one that was recorded)");
    replay
        ->add_option("--device", arguments_.device, "Where to create it (the first GPU, else host)")
        ->type_name("DEVICE");
    const auto parse_speed = [](const std::string& input) {
      double speed = 0;
      return absl::SimpleAtod(input, &speed) && speed >= 0 ? std::optional(speed) : std::nullopt;
    };
    flags::AddParsed(replay, "--speed", stream.speed,
                     "How many times as fast as recorded; 0 does not pause (1)", parse_speed,
                     " is no number of 0 or more")
        ->type_name("FACTOR");
    AddCount(replay, "--readers", stream.readers, "Begin once the stream has so many readers (0)");
    AddDuration(replay, "--wait", arguments_.wait, "How long to wait if it has another writer");
    for (CLI::App* command : {record, replay})
      command->add_flag("--progress", stream.progress,
                        "Report each second, even if not to a terminal");

    AddStream(
        Command(group, "delete", "Delete a stream that has no writer and no reader", DeleteStream))
        ->required();
  }

  void AddBufferCommands(CLI::App* group) {
    CLI::App* create = Command(group, "create", "Create a buffer of zeros", CreateBuffer);
    AddBuffer(create)->type_name("NAME")->required();
    AddSize(create, "size", arguments_.size, "Like 4096, 0x1000, 64K or \"2 MiB\"")->required();
    create
        ->add_option("--device", arguments_.device,
                     "host, cuda:N, pci:ADDRESS/BAR, or a GPU's PCI address or UUID (the first "
                     "GPU, else host)")
        ->type_name("DEVICE");
    Command(group, "list", "List the buffers", ListBuffers);
    AddBuffer(Command(group, "delete", "Delete a buffer that has no leases", DeleteBuffer))
        ->required();
    CLI::App* grant =
        Command(group, "grant", "Give or withdraw another tenant's right", GrantBuffer);
    AddBuffer(grant)->required();
    grant->add_option("grantee", arguments_.grantee, "The other tenant")
        ->type_name("TENANT")
        ->required();
    grant
        ->add_option("access", arguments_.access,
                     "lossless is read, with the right to hold a stream's writer back. none "
                     "withdraws the grant, and revokes its leases")
        ->required()
        ->check(CLI::IsMember({"read", "lossless", "write", "none"}));
  }

  void AddLeaseCommands(CLI::App* group) {
    AddBuffer(Command(group, "list", "List the leases, or one buffer's", ListLeases));
    CLI::App* hold =
        Command(group, "hold", "Print a range's addresses, and hold it until Ctrl-C", HoldLease);
    AddRange(hold);
    AddSize(hold, "--length", arguments_.spec.length, "How many bytes (up to the end)");
    hold->add_option("--access", arguments_.access, "The access mode (write)")
        ->check(CLI::IsMember({"read", "write", "exclusive"}));
    AddDuration(hold, "--time-to-live", arguments_.spec.time_to_live,
                "Lose the lease if stopped for so long");
    hold->add_flag("--take-over", arguments_.spec.take_over,
                   "Inherit this tenant's quarantine of the range");
    CLI::Option* none =
        hold->add_flag("--no-address", arguments_.no_address, "Ask for no addresses");
    hold->add_option("--peer", arguments_.spec.peer, "Print bus addresses for this PCI device")
        ->type_name("PEER")
        ->excludes(none);
    hold->add_flag("--require-revocable", arguments_.spec.require_revocable,
                   "Fail unless the peer can be cut off by force")
        ->needs("--peer");
    DmaLimits& limits = arguments_.spec.dma_limits;
    AddCount(hold, "--max-extents", limits.max_extents, "The most extents")->excludes(none);
    AddSize(hold, "--max-extent-bytes", limits.max_extent_bytes, "The longest extent")
        ->excludes(none);
    AddSize(hold, "--alignment", limits.alignment_bytes, "Of each extent's address")
        ->excludes(none);
    AddSize(hold, "--address-mask", limits.address_mask, "Like 0xffffffff")->excludes(none);
    CLI::App* revoke = Command(group, "revoke", "Tell the holder, then end the lease", RevokeLease);
    AddCount(revoke, "lease", arguments_.lease_id, "Its id")->type_name("LEASE")->required();
    AddGrace(revoke);
  }

  void AddDataCommands() {
    CLI::App* read = Command(&app_, "read", "Print a buffer's bytes", ReadBytes);
    AddRange(read);
    AddSize(read, "--length", arguments_.spec.length, "How many bytes (up to the end)");
    read->add_flag("--raw", arguments_.raw, "The bytes as they are, not as a hex dump");
    CLI::App* write =
        Command(&app_, "write", "Write text, hex, a file or standard input", WriteBytes);
    AddRange(write);
    CLI::Option* text = write->add_option("text", arguments_.text, "Written with no terminator");
    CLI::Option* hex = write->add_option("--hex", arguments_.hex, "Like \"de ad 00 01\"")
                           ->type_name("HEX")
                           ->excludes(text);
    write->add_option("--file", arguments_.file, "A file to write")
        ->type_name("FILE")
        ->excludes(text, hex);
  }

  void AddAdminCommands() {
    CLI::App* quarantine = Group("quarantine", "List and clear quarantines");
    AddBuffer(Command(quarantine, "list", "List the quarantines, and what each waits for",
                      ListQuarantines));
    CLI::App* clear = Command(quarantine, "clear", "End one without proof; stop its device first",
                              ClearQuarantine);
    AddCount(clear, "lease", arguments_.lease_id, "Its lease's id")
        ->type_name("QUARANTINE")
        ->required();

    Command(Group("tenant", "List tenants"), "list", "List tenants, with their rights and use",
            ListTenants);

    CLI::App* device = Group("device", "List, drain and resume devices");
    Command(device, "list", "The same as `devices`", ListDevices);
    CLI::App* drain = Command(
        device, "drain", "Revoke a device's leases, delete its buffers and close it", DrainDevice);
    AddDevice(drain);
    AddGrace(drain);
    drain->add_flag("--no-wait", arguments_.no_wait, "Return before it is closed");
    AddDevice(Command(device, "resume", "Open a drained or failed device again", ResumeDevice));
  }

  CLI::App app_{"Manages streams, buffers and leases of GPU and host memory.", "barlease"};
  Arguments arguments_;
  std::function<int(const Arguments&)> command_;
};

}  // namespace
}  // namespace barlease::cli

int main(int argc, char** argv) {
  // The kernel sends a container's first process only the signals that it has a handler for.
  if (getpid() == 1) {
    for (const int number : {SIGHUP, SIGINT, SIGQUIT, SIGTERM})
      std::signal(number, [](int received) { std::_Exit(128 + received); });
  }
  return barlease::cli::Grammar().Run(argc, argv);
}
