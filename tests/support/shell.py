"""`spile sql` on a terminal, as a person uses it."""

import fcntl
import os
import pty
import re
import select
import subprocess
import termios

from tests.support.program import Spile
from tests.support.waiting import TIMEOUT_SECONDS, wait_for

PROMPT = re.compile(r"(^|\n)(spile|  \.\.\.)\*?> $")


class Shell:
    def __init__(self, spile: Spile) -> None:
        self._terminal, program_side = pty.openpty()
        termios.tcsetwinsize(program_side, (50, 1000))
        self.process = subprocess.Popen(
            [spile.binary, "sql", "-w", spile.workspace],
            cwd=spile.workspace.parent,
            env={"TERM": "xterm", "TSAN_OPTIONS": os.environ.get("TSAN_OPTIONS", ""), **spile.environment},
            stdin=program_side,
            stdout=program_side,
            stderr=program_side,
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
        )
        os.close(program_side)
        self.greeting = self.until_prompt()

    def press(self, keys: str) -> None:
        os.write(self._terminal, keys.encode())

    def until_prompt(self) -> str:
        """What appears on the screen up to the next prompt."""
        screen = b""
        while not PROMPT.search(screen.decode(errors="replace")):
            assert select.select([self._terminal], [], [], TIMEOUT_SECONDS)[0], f"no prompt after {screen!r}"
            screen += os.read(self._terminal, 65536)
        # libedit shows the prompt a moment before it takes over the keys.
        wait_for(lambda: not termios.tcgetattr(self._terminal)[3] & termios.ICANON, "the line editor")
        return screen.decode().replace("\r", "")

    def enter(self, line: str) -> str:
        """The answer to a line, without its echo."""
        self.press(line + "\n")
        return self.until_prompt().partition("\n")[2]

    def leave(self) -> int:
        self.press("\x04")
        return self.process.wait(TIMEOUT_SECONDS)

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def close(self) -> None:
        self.kill()
        os.close(self._terminal)
