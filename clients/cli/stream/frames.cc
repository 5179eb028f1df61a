// `barlease stream tail`, `record` and `replay`: the subcommands that take a side of a stream.

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/time/time.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <thread>

#include "clients/cli/commands.h"
#include "clients/cli/json.h"
#include "clients/cli/stream/recording.h"
#include "common/text/text.h"

namespace barlease::cli {
namespace {

using Clock = std::chrono::steady_clock;

// No wait is longer, so that Ctrl-C and the progress get their turns.
constexpr std::chrono::milliseconds kSlice(100);
constexpr size_t kShownBytes = 16;

std::atomic<bool> interrupted = false;

// From now on these signals end the subcommand at its next frame.
void CatchInterrupts() {
  for (const int number : {SIGINT, SIGTERM, SIGHUP})
    std::signal(number, [](int) { interrupted = true; });
}

// Counts frames, and says once a second how far it is: on a terminal, or if that was asked for.
class Progress {
 public:
  Progress(const Arguments& arguments, const char* verb)
      : verb_(verb),
        json_(arguments.json),
        in_place_(!json_ && isatty(STDERR_FILENO) != 0),
        shown_(in_place_ || arguments.stream.progress) {}
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() {
    if (in_place_) absl::FPrintF(stderr, "\r\033[K");
  }

  void Tick() {
    if (!shown_ || Clock::now() - last_ < std::chrono::seconds(1)) return;
    last_ = Clock::now();
    if (json_) return Print(Totals(), stderr);
    absl::FPrintF(stderr, "%s%s%s", in_place_ ? "\r\033[K" : "", Line(), in_place_ ? "" : "\n");
  }
  Json Totals() const { return {{"frames", frames}, {"bytes", bytes}, {"missed", missed}}; }
  std::string Line() const {
    return absl::StrFormat("%s %d frame(s), %s%s", verb_, frames, text::FormatSize(bytes),
                           missed == 0 ? "" : absl::StrCat(", and missed ", missed));
  }

  uint64_t frames = 0;
  uint64_t bytes = 0;
  uint64_t missed = 0;

 private:
  const char* const verb_;
  const bool json_;
  const bool in_place_;
  const bool shown_;
  Clock::time_point last_ = Clock::now();
};

StreamReader OpenReader(const Session& session, const Arguments& arguments) {
  StreamReaderOptions options{.policy = ValueNamed<ReaderPolicy>(arguments.stream.policy),
                              .wait = arguments.wait};
  if (arguments.stream.dma) options.lease.views = {View::kGpu};
  StreamReader reader(session, arguments.spec.buffer, options);
  const WriterState writer = reader.writer();
  if (writer != WriterState::kAbsent && reader.AwaitWriter({}) != StreamStatus::kOk) {
    throw UnavailableError(
        Reason::kWrongState,
        absl::StrFormat("the last writer of \"%s\" has %s; start the next one first, or wait for "
                        "it with --wait",
                        reader.info().name, writer == WriterState::kLost ? "died" : "closed it"));
  }
  return reader;
}

// Returns whether to go on reading after `status`, and throws if the reader has failed.
bool GoesOn(StreamStatus status, const std::string& outcome) {
  if (status == StreamStatus::kWriterLost) {
    throw UnavailableError(
        Reason::kWrongState,
        "the writer has died, or lost its lease, and did not close the stream" + outcome);
  }
  if (status == StreamStatus::kEvicted) {
    throw LeaseLostError(Reason::kLeaseLost,
                         "this reader held the writer back for longer than its patience" + outcome);
  }
  return status != StreamStatus::kClosed && !interrupted;
}

void PrintFrame(const FrameInfo& frame, const std::string& first_bytes, uint64_t missed,
                bool as_json) {
  const std::string meta(reinterpret_cast<const char*>(frame.meta.data()), frame.meta.size());
  const std::string hex = absl::BytesToHexString(first_bytes);
  const std::string time = absl::FormatTime(
      "%Y-%m-%dT%H:%M:%E6SZ", absl::FromUnixNanos(frame.time_ns), absl::UTCTimeZone());
  Report(as_json,
         {{"number", frame.number},
          {"time_ns", frame.time_ns},
          {"length", frame.length},
          {"missed", missed},
          {"meta_hex", absl::BytesToHexString(meta)},
          {"first_bytes_hex", hex}},
         absl::StrFormat("%d  %s  %d bytes  %s%s%s%s", frame.number, time, frame.length, hex,
                         frame.length > first_bytes.size() ? "..." : "",
                         meta.empty() ? "" : "  meta " + text::Quote(meta),
                         missed == 0 ? "" : absl::StrCat("  (after ", missed, " missed)")));
}

}  // namespace

int TailStream(const Session& session, const Arguments& arguments) {
  StreamReader reader = OpenReader(session, arguments);
  CatchInterrupts();
  StreamStatus status = StreamStatus::kOk;
  for (uint64_t shown = 0, missed = 0; shown < arguments.stream.count && GoesOn(status, "");) {
    FrameInfo frame;
    StreamSlot slot;
    status = reader.Borrow(frame, slot, kSlice);
    if (status != StreamStatus::kOk) continue;
    std::string first_bytes(std::min(kShownBytes, slot.window.size()), '\0');
    slot.window.Read(0, first_bytes.data(), first_bytes.size());
    status = reader.Return();
    if (status != StreamStatus::kOk) continue;
    PrintFrame(frame, first_bytes, reader.missed() - missed, arguments.json);
    missed = reader.missed();
    ++shown;
  }
  reader.Close();
  return 0;
}

int RecordStream(const Session& session, const Arguments& arguments) {
  const std::string& path = *arguments.file;
  StreamReader reader = OpenReader(session, arguments);
  // A file that is past its limit then fails as one on a full disk does.
  std::signal(SIGXFSZ, SIG_IGN);
  RecordingWriter recording(path, reader.info(), arguments.stream.force);
  CatchInterrupts();
  std::vector<std::byte> bytes(reader.info().frame_bytes);
  std::optional<Progress> progress(std::in_place, arguments, "recorded");
  for (bool more = true; more && progress->frames < arguments.stream.count; progress->Tick()) {
    FrameInfo frame;
    const StreamStatus status = reader.Read(bytes, frame, kSlice);
    progress->missed = reader.missed();
    if (status == StreamStatus::kOk) {
      recording.Append(frame, std::span(bytes).first(frame.length));
      ++progress->frames;
      progress->bytes += frame.length;
    }
    more = status == StreamStatus::kOk ? !interrupted : GoesOn(status, "; " + progress->Line());
  }
  reader.Close();
  Json totals = progress->Totals();
  totals.update({{"stream", reader.info().name}, {"file", path}});
  const std::string line = progress->Line();
  progress.reset();
  return Report(arguments.json, totals, line);
}

int ReplayStream(const Session& session, const Arguments& arguments) {
  RecordingReader recording(*arguments.file);
  StreamWriter writer(
      session, arguments.spec.buffer.empty() ? recording.name() : arguments.spec.buffer,
      recording.description(), {.device = arguments.device, .wait = arguments.wait});
  CatchInterrupts();
  while (!interrupted &&
         writer.AwaitReaders(arguments.stream.readers, kSlice) != StreamStatus::kOk) {
  }
  std::vector<std::byte> bytes(recording.frame_bytes());
  std::optional<Progress> progress(std::in_place, arguments, "replayed");
  const Clock::time_point start = Clock::now();
  // A time that steps back takes no time to replay.
  std::chrono::duration<long double, std::nano> due{};
  std::optional<int64_t> last_time;
  for (uint64_t index = 0; index < recording.count() && !interrupted; ++index) {
    const FrameInfo frame = recording.Read(index, bytes);
    if (arguments.stream.speed > 0 && last_time && frame.time_ns > *last_time)
      due += decltype(due)(static_cast<long double>(frame.time_ns) -
                           static_cast<long double>(*last_time)) /
             arguments.stream.speed;
    last_time = frame.time_ns;
    for (bool written = false; !written && !interrupted; progress->Tick()) {
      if (const auto left = due - (Clock::now() - start); left > left.zero()) {
        std::this_thread::sleep_for(std::min<decltype(due)>(left, kSlice));
        continue;
      }
      written = writer.Write(std::span(bytes).first(frame.length), kSlice,
                             {frame.time_ns, frame.meta}) == StreamStatus::kOk;
      progress->frames += written ? 1 : 0;
      progress->bytes += written ? frame.length : 0;
    }
  }
  writer.Close();
  Json totals = progress->Totals();
  totals.update({{"stream", writer.info().name}, {"file", *arguments.file}});
  const std::string line = progress->Line() + " into " + writer.info().name;
  progress.reset();
  return Report(arguments.json, totals, line);
}

}  // namespace barlease::cli
