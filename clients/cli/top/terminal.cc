#include "clients/cli/top/terminal.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <cstdlib>

#include "barlease/error.h"
#include "common/posix/unix_socket.h"

namespace barlease::cli::top {
namespace {

// The alternate screen, with no cursor and no wrapping.
constexpr std::string_view kEnterScreen = "\x1b[?1049h\x1b[?25l\x1b[?7l";
constexpr std::string_view kLeaveScreen = "\x1b[?2026l\x1b[?7h\x1b[?25h\x1b[?1049l";
// A terminal that knows these shows a frame only once it is whole.
constexpr std::string_view kBeginFrame = "\x1b[?2026h\x1b[H";
constexpr std::string_view kEndFrame = "\x1b[?2026l";

// Signal handlers use these.
termios modes_found;
std::atomic<bool> borrowed = false;
std::array<int, 2> wake_pipe = {-1, -1};

void WriteAll(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = write(STDOUT_FILENO, bytes.data(), bytes.size());
    pollfd output{.fd = STDOUT_FILENO, .events = POLLOUT};
    if (written >= 0) {
      bytes.remove_prefix(static_cast<size_t>(written));
    } else if (errno == EAGAIN) {
      poll(&output, 1, -1);
    } else if (errno != EINTR) {
      return;
    }
  }
}

void Borrow() {
  // A job in the background stops here, before it can take the shell's modes for its own.
  tcdrain(STDOUT_FILENO);
  if (!borrowed) tcgetattr(STDOUT_FILENO, &modes_found);
  borrowed = true;
  termios modes = modes_found;
  modes.c_lflag &= ~static_cast<tcflag_t>(ICANON | ECHO);
  modes.c_iflag &= ~static_cast<tcflag_t>(IXON);
  modes.c_cc[VMIN] = 1;
  modes.c_cc[VTIME] = 0;
  tcsetattr(STDOUT_FILENO, TCSANOW, &modes);
  WriteAll(kEnterScreen);
}

// Async-signal-safe.
void GiveBack() {
  if (!borrowed.exchange(false)) return;
  tcsetattr(STDOUT_FILENO, TCSANOW, &modes_found);
  WriteAll(kLeaveScreen);
}

void Post(int number) {
  const int saved = errno;
  const auto byte = static_cast<char>(number);
  // A pipe that is full wakes its reader anyway.
  [[maybe_unused]] const ssize_t written = write(wake_pipe[1], &byte, 1);
  errno = saved;
}

void GiveBackAndDie(int number) {
  GiveBack();
  std::signal(number, SIG_DFL);
  std::raise(number);
}

void Handle(int number, void (*handler)(int)) {
  // What nohup, or a shell without job control, has set aside stays so.
  if (std::signal(number, handler) == SIG_IGN) std::signal(number, SIG_IGN);
}

void Suspend() {
  GiveBack();
  std::signal(SIGTSTP, SIG_DFL);
  std::raise(SIGTSTP);
  std::signal(SIGTSTP, Post);
  Borrow();
}

std::string_view Variable(const char* name) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): nothing sets any.
  return value == nullptr ? "" : value;
}

}  // namespace

bool HasScreen() { return isatty(STDOUT_FILENO) == 1 && Variable("TERM") != "dumb"; }

bool WantsColour() { return HasScreen() && Variable("NO_COLOR").empty(); }

Size ScreenSize() {
  winsize size{};
  // A serial line does not know.
  if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0 || size.ws_col == 0 || size.ws_row == 0) {
    return {80, 24};
  }
  return {size.ws_col, size.ws_row};
}

Terminal::Terminal() {
  if (pipe2(wake_pipe.data(), O_CLOEXEC | O_NONBLOCK) != 0) {
    throw Error(Reason::kSystemError, "cannot make a pipe: " + ErrnoText(errno) + "; try --once");
  }
  for (const int number : {SIGINT, SIGTSTP, SIGCONT, SIGWINCH}) Handle(number, Post);
  for (const int number : {SIGHUP, SIGQUIT, SIGILL, SIGTRAP, SIGABRT, SIGBUS, SIGFPE, SIGUSR1,
                           SIGSEGV, SIGUSR2, SIGPIPE, SIGALRM, SIGTERM, SIGXCPU, SIGSYS}) {
    Handle(number, GiveBackAndDie);
  }
  Borrow();
}

Terminal::~Terminal() { GiveBack(); }

void Terminal::Draw(const Lines& lines, Size size) {
  const bool colour = WantsColour();
  std::string frame(kBeginFrame);
  for (size_t row = 0; row < size.rows; ++row) {
    if (row != 0) frame += "\r\n";
    frame += "\x1b[K";
    if (row < lines.size()) frame += lines[row].Render(colour);
  }
  WriteAll(frame += kEndFrame);
}

bool Terminal::Wait(int milliseconds) {
  std::array<pollfd, 3> sources = {
      {{.fd = wake_pipe[0], .events = POLLIN},
       {.fd = isatty(STDIN_FILENO) == 1 ? STDIN_FILENO : -1, .events = POLLIN},
       {.fd = STDOUT_FILENO}}};
  poll(sources.data(), sources.size(), milliseconds);
  // The terminal has hung up.
  if (sources[2].revents != 0) return false;
  char byte = 0;
  while (read(wake_pipe[0], &byte, 1) == 1) {
    if (byte == SIGINT) return false;
    if (byte == SIGTSTP) Suspend();
    // After a SIGSTOP, the shell has put its own modes back.
    if (byte == SIGCONT) Borrow();
    // The keys may have gone to the shell meanwhile.
    sources[1].revents = 0;
  }
  if (sources[1].revents == 0) return true;
  std::array<char, 256> keys{};
  const ssize_t count = read(STDIN_FILENO, keys.data(), keys.size());
  if (count <= 0) return count < 0 && (errno == EAGAIN || errno == EINTR);
  return std::string_view(keys.data(), static_cast<size_t>(count)).find('q') ==
         std::string_view::npos;
}

void Terminal::Wake() { Post(0); }

}  // namespace barlease::cli::top
