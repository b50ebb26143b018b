"""One sitting of a labeler, for `Project.label` and `samekind label`."""

from typing import TYPE_CHECKING

from rich.console import Group

from samekind.errors import InputError, NotFoundError
from samekind.interactive.printing import plain_console, safe
from samekind.interactive.prompts import PROMPTS, Prompt
from samekind.questions import Question, checked_columns

if TYPE_CHECKING:
    from samekind.project import Project

_HELP = (
    "? is unsure, /u takes back the last answer, /s skips, /f flags an item as junk, /q quits\n"
    "/b a,b before an answer marks the columns that decide it"
)
_INSTRUCTION_CHARS = 10_000


class Session:
    def __init__(self, project: "Project") -> None:
        self._project, self._out = project, plain_console()
        self._options = project.describe()[0]
        self._because: list[str] = []
        self._waiting: list[Question] = []
        self._done: list[tuple[Question, str]] = []
        """Each question that was dealt with, and the id that undoes that."""

    def run(self, count: int | None) -> int:
        """Returns the number of answers given."""
        if self._options.instructions:
            self._out.print(safe(self._options.instructions, _INSTRUCTION_CHARS))
        self._out.print(_HELP)
        while count is None or len(self._done) < count:
            self._waiting = self._waiting or self._project.ask()
            if not self._waiting:
                self._out.print("There is nothing more to ask.")
                break
            if not self._ask(self._waiting[-1]):
                break
        for question in self._waiting:
            self._project.release(question)
        self._out.print(f"{len(self._done):,} answers given")
        return len(self._done)

    def _ask(self, question: Question) -> bool:
        """False if the labeler stops."""
        prompt = PROMPTS[question.kind](question, self._options.groups)
        self._out.print(Group(*prompt.shown()))
        try:
            typed = input(prompt.text).strip()
        except (EOFError, KeyboardInterrupt):
            return False
        if typed in ("u", "q") and not prompt.takes_names:
            typed = f"/{typed}"
        if typed in ("/q", "/quit"):
            return False
        try:
            self._obey(question, prompt, typed)
        except (InputError, NotFoundError) as error:
            self._out.print(safe(error))
        return True

    def _obey(self, question: Question, prompt: Prompt, typed: str) -> None:
        project, (command, _, rest) = self._project, typed.partition(" ")
        if command == "/b":
            names = [name.strip() for name in rest.split(",") if name.strip()]
            self._because = list(checked_columns(names, project.describe()[1]))
            return
        if command in ("/u", "/undo"):
            if self._done:
                earlier, answer = self._done.pop()
                project.undo(answer)
                self._waiting.append(earlier)
            return
        if command in ("/s", "/skip"):
            project.skip(question)
        elif command in ("/f", "/flag"):
            self._done.append((question, project.flag(question, prompt.item(rest.strip()))))
        else:
            value = None if typed == "?" else prompt.read(typed)
            if project.tell(question, value, self._because) == "late":
                self._out.print("Another labeler has answered that one meanwhile.")
            else:
                self._done.append((question, question.id))
        self._because = []
        self._waiting.pop()
