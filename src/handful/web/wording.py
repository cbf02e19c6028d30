"""Messages that are shared with the commands, in the words of the page's own controls."""

_RESCAN = "Press “Look for new images” under Progress"
_IN_THE_PAGE = {
    "Audit them with `handful autolabel`, or add --include-predicted": (
        "Audit them, or tick “Include the unaudited guesses too”"
    ),
    "Allow more errors or more questions": "Choose a looser bound, or label the rest",
    "allow more errors or more questions": "choose a looser bound",
    "`handful scan` lists them": "Progress lists them",
    "Run `handful scan` again": _RESCAN,
    "Run `handful scan`": _RESCAN,
}


def for_the_page(message: str) -> str:
    for command, control in _IN_THE_PAGE.items():
        message = message.replace(command, control)
    return message
