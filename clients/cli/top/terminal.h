// Borrows the terminal of standard output, and gives it back as it was: at the end, for Ctrl-Z,
// and before any signal that can be caught ends the process.

#pragma once

#include "clients/cli/top/layout.h"

namespace barlease::cli::top {

// Whether standard output is a terminal that can move its cursor.
bool HasScreen();
// That, and $NO_COLOR is not set.
bool WantsColour();
Size ScreenSize();

// It takes over the process's signals for good, so there can be only one.
class Terminal {
 public:
  Terminal();
  Terminal(const Terminal&) = delete;
  Terminal& operator=(const Terminal&) = delete;
  ~Terminal();

  // Replaces all that is on a screen of that size.
  static void Draw(const Lines& lines, Size size);
  // Returns early when the screen needs drawing again or Wake is called. False: the user has quit.
  static bool Wait(int milliseconds);
  // From any thread.
  static void Wake();
};

}  // namespace barlease::cli::top
