"""Runs smew on a pseudo-terminal, as a person would."""

import fcntl
import os
import pty
import re
import select
import struct
import termios
import time
import unicodedata

STYLES = re.compile(r"\x1b\[(?:[\d;]*m|\?2004[hl])")


def display_width(text):
    return sum(0 if unicodedata.combining(c) else 2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in text)


class Screen:
    def __init__(self, smew, *args, width=80, **options):
        self.fd, device = pty.openpty()
        fcntl.ioctl(device, termios.TIOCSWINSZ, struct.pack("HHHH", 24, width, 0, 0))
        self.unread = b""
        self.process = smew.start(
            *args,
            **{"stdin": device, "stdout": device, "stderr": device, **options},
            env={**smew.env, "TERM": "xterm"},
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
        )
        os.close(device)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        os.close(self.fd)

    def type(self, keys):
        os.write(self.fd, keys.encode())

    def _read(self, deadline):
        """Returns False once the program has closed the terminal."""
        assert select.select([self.fd], [], [], max(0, deadline - time.monotonic()))[0], self.unread
        try:
            self.unread += os.read(self.fd, 65536)
        except OSError:
            return False
        return True

    def _take(self, length):
        taken, self.unread = self.unread[:length], self.unread[length:]
        return STYLES.sub("", taken.decode()).replace("\r\n", "\n")

    def until(self, text):
        """What appears up to and including the text, without smew's own styles."""
        deadline = time.monotonic() + 60
        while text.encode() not in self.unread:
            assert self._read(deadline), self.unread
        return self._take(self.unread.index(text.encode()) + len(text.encode()))

    def finish(self, status=0):
        deadline = time.monotonic() + 60
        while self._read(deadline):
            pass
        assert self.process.wait(60) == status, self.unread
        return self._take(len(self.unread))


def on_screen(smew, *args, status=0, width=80):
    with Screen(smew, *args, width=width) as screen:
        return screen.finish(status)
